-- Opens a campaign's book. Every campaign script starts with this, changes only locals, and ends
-- with commit.lua, so nothing can fail between two writes. docs/format.md describes the bytes.
--
-- KEYS     the book (a hash), the journal (a stream), the holds (a sorted set)
-- ARGV[1]  six random bytes, for the stamp of the journal batch that this call may write
-- ARGV[2]  the stamp of the last entry that the caller was told of, or ''
-- ARGV[3]  that entry's sequence number
-- ARGV[4], ARGV[5]  the script's own
-- ARGV[6...]        fields that the script needs; ARGV[i] is read into fetched[i - 2]
-- last     '1' if an earlier copy of this call may have run
-- Result   { 'missing' }, { 'format', version } or { 'ok', head, flags, the script's own ... }
--
-- luacheck: push ignore 211 221 231 241 311

local BOOK, JOURNAL, HOLDS = KEYS[1], KEYS[2], KEYS[3]
local call, encode, decode, sub = redis.call, struct.pack, struct.unpack, string.sub

local HEAD = '<ddddddddddddddddc96'
local DAY = 86400000
-- Why new orders are refused. 1 to 14 are the limits, in the order below.
local OPEN, PAUSED, NOT_STARTED, ENDED, SUSPENDED, CLOSED = 0, 15, 16, 17, 18, 19
-- What stands for no limit: one more than the largest, so that usage always fits its record.
local ANY_AMOUNT, ANY_UNITS, ANY_ORDERS = 9e15 + 1, 1e12 + 1, 4e9 + 1

local fetched = call('HMGET', BOOK, 'format', 'head', 'rules', unpack(ARGV, 6, #ARGV - 1))
if not fetched[1] then
  return { 'missing' }
elseif fetched[1] ~= '1' then
  return { 'format', fetched[1] }
end

local before, seq, next_expiry, mode, revision, grants, last_midnight,
  used_amount, used_units, used_orders,
  held_amount, held_units, held_orders,
  today_amount, today_units, today_orders, recent = decode(HEAD, fetched[2])
local rules = fetched[3]
local max_amount, max_units, max_orders,
  max_day_amount, max_day_units, max_day_orders,
  max_own_amount, max_own_units, max_own_orders,
  max_own_day_amount, max_own_day_units, max_own_day_orders,
  max_order_amount, max_order_units,
  starts_at, ends_at, day_offset = decode('<ddddddddddddddddd', rules)

-- The campaign's clock is Redis's, except that it stands still rather than run backwards.
local clock = call('TIME')
local micros = clock[2] + 0
local now = clock[1] * 1000 + (micros - micros % 1000) / 1000
if now < before then
  now = before
end
local midnight = now - (now + day_offset) % DAY
if last_midnight < midnight then
  today_amount, today_units, today_orders = 0, 0, 0
end

-- What commit.lua will write: fields and values of the book, the pieces of one journal batch,
-- scores and members of new holds, members of ended ones, and refusals by reason. The nils make
-- room for a lone order.
local writes, written = { 'head', '', nil, nil, nil, nil }, 2
local log, logged, events = { '', nil }, 1, 0
local new_holds, ended_holds, refusals
-- Whether the script adds orders or refunds, which a Redis with no memory left must turn away.
local grows = false
local result = { 'ok', '', '', nil }

-- Has Redis lost the entry that the caller was told of?
local witness, lost = ARGV[2], false
if witness ~= '' and not string.find(recent, witness, 1, true) then
  local batch = call('XRANGE', JOURNAL, ARGV[3], '+', 'COUNT', '1')[1]
  lost = not batch or sub(batch[2][2], 1, 12) ~= witness
end
-- A loss suspends once: witnesses from before the last suspension or purge are old news.
local newly_lost = lost and decode('<I6', witness) > tonumber(call('HGET', BOOK, 'known') or 0)
if newly_lost and mode ~= CLOSED then
  writes[3], writes[4], written = 'known', string.format('%d', now), 4
  if mode ~= SUSPENDED then
    mode = SUSPENDED
    log[2], logged, events = encode('<c1Hd', 's', 8, ARGV[3]), 2, 1
  end
end

local gate = mode
if gate == OPEN then
  gate = now < starts_at and NOT_STARTED or now >= ends_at and ENDED or OPEN
end

-- luacheck: pop
