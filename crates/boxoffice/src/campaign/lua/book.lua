-- Opens a campaign's book. Every campaign script starts with this, changes only locals, and ends
-- with commit.lua, so nothing can fail between two writes. docs/format.md describes the bytes.
--
-- KEYS     the book (a hash), the journal (a stream), the holds (a sorted set)
-- ARGV[1]  in six bytes each: a nonce for the journal batch that this call may write; and the
--          witness, which is the nonce, time and sequence number of the last entry that the caller
--          was told of, or zeros. What follows, from OWN on, is the script's own
-- ARGV[2]  the script's own
-- ARGV[3...]  fields that the script needs; ARGV[i] is read into fetched[i]
-- last     '1' if an earlier copy of this call may have run
-- Result   '' if there is no campaign, its head alone if that is of another format, and otherwise
--          see commit.lua
--
-- luacheck: push ignore 211 221 231 241 311

local BOOK, JOURNAL, HOLDS = KEYS[1], KEYS[2], KEYS[3]
local call, encode, decode, sub = redis.call, struct.pack, struct.unpack, string.sub

local HEAD = '<Bdddddddddddddddddc48'
local FORMAT, OWN, DAY = 1, 25, 86400000
-- Why new orders are refused. 1 to 14 are the limits, in the order below.
local OPEN, PAUSED, NOT_STARTED, ENDED, SUSPENDED, CLOSED = 0, 15, 16, 17, 18, 19
-- What stands for no limit: one more than the largest, so that usage always fits its record.
local ANY_AMOUNT, ANY_UNITS, ANY_ORDERS = 9e15 + 1, 1e12 + 1, 4e9 + 1

local fetched = call('HMGET', BOOK, 'head', 'rules', unpack(ARGV, 3, #ARGV - 1))
local head, rules = fetched[1], fetched[2]
if not head or string.byte(head) ~= FORMAT then
  return head or ''
end

local _, before, seq, journalled_at, next_expiry, mode, revision, grants, last_midnight,
  used_amount, used_units, used_orders,
  held_amount, held_units, held_orders,
  today_amount, today_units, today_orders, recent = decode(HEAD, head)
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
local log, logged, events = { nil }, 0, 0
local new_holds, ended_holds, refusals
-- Whether the script adds orders or refunds, which a Redis with no memory left must turn away.
local grows = false
-- What commit.lua will return: a string, and from the second place on any more.
local reply, more = '', nil

-- Has Redis lost the witness? The head has the nonces of the last eight batches.
local lost, newly_lost = false, false
local nonce, witness = decode('<c6c6', ARGV[1])
if not string.find(recent, witness, 1, true) and witness ~= '\0\0\0\0\0\0' then
  local time, number = decode('<I6I6', ARGV[1], 13)
  local batch = call('XRANGE', JOURNAL, string.format('%d', number), '+', 'COUNT', '1')[1]
  lost = not batch or sub(batch[2][1], 7, 12) ~= witness
  -- A loss suspends once: witnesses from before the last suspension or purge are old news.
  newly_lost = lost and time > tonumber(call('HGET', BOOK, 'known') or 0)
  if newly_lost and mode ~= CLOSED then
    writes[3], writes[4], written = 'known', string.format('%d', now), 4
    if mode ~= SUSPENDED then
      mode, log[1], logged, events = SUSPENDED, encode('<c1Hd', 's', 8, number), 1, 1
    end
  end
end

local gate = mode
if gate == OPEN then
  gate = now < starts_at and NOT_STARTED or now >= ends_at and ENDED or OPEN
end

-- luacheck: pop
