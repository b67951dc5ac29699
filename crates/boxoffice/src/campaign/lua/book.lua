-- Opens a campaign's book. Every campaign script starts with this, changes only locals, and ends
-- with `commit`, so nothing can fail between two writes. docs/format.md describes the bytes.
--
-- KEYS     the book (a hash), the journal (a stream), the holds (a sorted set)
-- ARGV[1]  six random bytes, for the stamp of the journal entry that this call may write
-- ARGV[2]  the stamp of the last entry that the caller was told of, or ''
-- ARGV[3]  that entry's sequence number
-- last     '1' if an earlier copy of this call may have run
-- Result   { 'missing' }, { 'format', version } or { 'ok', head, flags, the script's own ... }
--
-- luacheck: push ignore 211 221 231

local BOOK, JOURNAL, HOLDS = KEYS[1], KEYS[2], KEYS[3]
local call, encode, decode, sub = redis.call, struct.pack, struct.unpack, string.sub

local HEAD = '<ddddddddddddddddc96'
local DAY = 86400000
-- Reasons to refuse. 1 to 14 are the limits, numbered as they stand in `rules`.
local OPEN, PAUSED, NOT_STARTED, ENDED, SUSPENDED, CLOSED = 0, 15, 16, 17, 18, 19

local opened = call('HMGET', BOOK, 'format', 'head', 'rules')
if not opened[1] then
  return { 'missing' }
elseif opened[1] ~= '1' then
  return { 'format', opened[1] }
end

local before, seq, next_expiry, mode, revision, grants, last_midnight,
  used_amount, used_units, used_orders,
  held_amount, held_units, held_orders,
  today_amount, today_units, today_orders, recent = decode(HEAD, opened[2])
local rules = { decode('<ddddddddddddddddd', opened[3]) }
local starts_at, ends_at, day_offset = rules[15], rules[16], rules[17]

-- The campaign's clock is Redis's, except that it stands still rather than run backwards.
local clock = call('TIME')
local micros = tonumber(clock[2])
local now = clock[1] * 1000 + (micros - micros % 1000) / 1000
if now < before then
  now = before
end
local midnight = now - (now + day_offset) % DAY
if last_midnight < midnight then
  today_amount, today_units, today_orders = 0, 0, 0
end

-- What `commit` will write: fields and values of the book, and the pieces of one journal entry.
local writes, written = { 'head', '' }, 2
local log, logged, events = { '' }, 1, 0

local function put(field, value)
  writes[written + 1], writes[written + 2], written = field, value, written + 2
end

local function journal(event, rest)
  log[logged + 1], log[logged + 2], logged, events = event, rest, logged + 2, events + 1
end

-- Has Redis lost the entry that the caller was told of?
local witness, lost = ARGV[2], false
if witness ~= '' and not string.find(recent, witness, 1, true) then
  local entry = call('XRANGE', JOURNAL, ARGV[3], '+', 'COUNT', '1')[1]
  lost = not entry or sub(entry[2][2], 1, 12) ~= witness
end
-- A loss suspends once: witnesses from before the last suspension or purge are old news.
local newly_lost = lost and decode('<I6', witness) > tonumber(call('HGET', BOOK, 'known') or 0)
if newly_lost and mode ~= CLOSED then
  put('known', string.format('%d', now))
  if mode ~= SUSPENDED then
    mode = SUSPENDED
    journal('s', encode('<Hd', 8, ARGV[3]))
  end
end

-- Why new orders are refused, or OPEN.
local function gate()
  if mode ~= OPEN then
    return mode
  end
  return now < starts_at and NOT_STARTED or now >= ends_at and ENDED or OPEN
end

-- Redis checks for full memory on a script's first write only, and never on one that frees memory.
-- Reads and operators must get through then; new orders must not.
local function ignore_full_memory()
  call('HDEL', BOOK, '')
end

-- Writes what has changed, and the head even if nothing has: waiting for the replicas proves
-- something only after a write. Returns the start of the result.
local function commit()
  if events > 0 then
    local stamp = encode('<I6c6', now, ARGV[1])
    seq, recent = seq + events, stamp .. sub(recent, 1, 84)
    log[1] = encode('<c12H', stamp, events)
    call('XADD', JOURNAL, string.format('%d', seq), 'e', table.concat(log))
  end
  writes[2] = encode(HEAD, now, seq, next_expiry, mode, revision, grants, midnight,
    used_amount, used_units, used_orders,
    held_amount, held_units, held_orders,
    today_amount, today_units, today_orders, recent)
  call('HSET', BOOK, unpack(writes, 1, written))
  return { 'ok', writes[2], string.char(gate(), lost and 1 or 0, ARGV[#ARGV] == '1' and 1 or 0) }
end

-- luacheck: pop
