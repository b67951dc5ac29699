-- A book is one campaign, as a value. A script opens it, changes it in memory, and commits it, so
-- nothing can fail between two writes. docs/format.md describes the bytes.
--
-- Each book has three KEYS: its hash, its journal and its holds. It has two or more of ARGV:
--   the opening  a nonce for the journal batch that this call may write; that of the witness, which
--                is the last entry that the caller was told of; how many fields follow the rules;
--                and the witness's time and number. From Book.REST on, it is the script's own
--   the rules    as the caller knows them
--   fields       to be read along with the head
--
-- `open` shows the fields that every book has, and plan.lua adds its own. These come when needed:
--   changed                 the fields that `set` has changed. They are written after `writes`
--   caches_orders           an order may be met twice, so its new record also goes into the cache
--   grows                   an order or a refund is added, which a full Redis may refuse
--   refusals                how many there were, by reason
--   new_holds, ended_holds  the arguments of ZADD and ZREM, from holds.lua
--   has_overdue             overdue holds remain after those that overdue.lua has ended
--   is_waiting              an operation of a series must ask again, and so must those after it
--   is_lost                 Redis lacks the witness: see witness.lua
--   read_ahead, undo        see ahead.lua and together.lua

local call, HEAD = redis.call, '<Bdddddddddddddddddc48'

-- Redis's time, in milliseconds.
local function time()
  local clock = call('TIME')
  local micros = clock[2] + 0
  return clock[1] * 1000 + (micros - micros % 1000) / 1000
end

-- A field of the book, or '' if it is absent. Call it for a field that is not in the cache.
local function fetch(book, field)
  if book.read_ahead then
    book.read_ahead(book)
  end
  local value = book.cache[field] or call('HGET', book.key, field) or ''
  book.cache[field] = value
  return value
end

-- Has a field written once, with the last value that it gets.
local function set(book, field, value)
  local cache, changed, undo = book.cache, book.changed or {}, book.undo
  if undo then
    local count = #undo
    undo[count + 1], undo[count + 2] = field, cache[field] or false
  end
  cache[field], changed[field], book.changed = value, true, changed
end

-- Returns the book, or nil if it is not as the caller knows it; and where the next one's ARGV
-- start. The campaign's clock is `now`, except that it stands still rather than run backwards.
local function open(first_key, first_arg, now)
  local NEWEST_FORMAT = 2
  local nonce, witness, count = struct.unpack('<c6c6H', ARGV[first_arg])
  local key, next_arg = KEYS[first_key], first_arg + 2 + count
  local fetched = call('HMGET', key, 'head', 'rules', unpack(ARGV, first_arg + 2, next_arg - 1))
  if fetched[2] ~= ARGV[first_arg + 1] or string.byte(fetched[1]) > NEWEST_FORMAT then
    return nil, next_arg
  end
  local format, clock, seq, journalled_at, next_expiry, mode, revision, grants, day_start,
    amount, units, orders, held_amount, held_units, held_orders,
    today_amount, today_units, today_orders, recent = struct.unpack(HEAD, fetched[1])
  local book = {
    key = key, first_key = first_key, first_arg = first_arg, nonce = nonce,
    -- ARGV[first_arg + i - 1] is read into fetched[i], from the third on.
    fetched = fetched,
    -- Other fields that have been read or set. One that Redis lacks is ''.
    cache = {},
    format = format, now = now > clock and now or clock, seq = seq, journalled_at = journalled_at,
    next_expiry = next_expiry, mode = mode, revision = revision, grants = grants,
    day_start = day_start, recent = recent,
    total = { amount = amount, units = units, orders = orders },
    held = { amount = held_amount, units = held_units, orders = held_orders },
    today = { amount = today_amount, units = today_units, orders = today_orders },
    -- For the commit: the fields and records of orders, and of the subjects that sell.lua charges;
    -- and the journal's records, in pieces. The nils make room for a lone order.
    writes = { 'head', '', nil, nil, nil, nil }, written = 2, log = { nil, nil }, events = 0,
  }
  if not string.find(recent, witness, 1, true) and witness ~= '\0\0\0\0\0\0' then
    require('witness')(book, set)
  end
  return book, next_arg
end

local function head(book)
  local total, held, today = book.total, book.held, book.today
  return struct.pack(HEAD, book.format, book.now, book.seq, book.journalled_at, book.next_expiry,
    book.mode, book.revision, book.grants, book.day_start, total.amount, total.units, total.orders,
    held.amount, held.units, held.orders, today.amount, today.units, today.orders, book.recent)
end

-- Redis looks for free memory only at a script's first write, and not if that one deletes. So a
-- script that calls this before it commits gets through when Redis is full.
local function ignore_memory_limit()
  call('HDEL', KEYS[1], '')
end

-- Writes the book, and returns its head. It writes the head even if nothing has changed, because
-- waiting for the replicas proves something only after a write.
local function commit(book)
  local writes, written, events = book.writes, book.written, book.events
  if events > 0 then
    local total, log = book.total, book.log
    book.seq, book.journalled_at = book.seq + events, book.now
    book.recent = book.nonce .. book.recent
    local header = struct.pack('<I6c6HI7I5I4', book.now, book.nonce, events,
      total.amount, total.units, total.orders)
    call('XADD', KEYS[book.first_key + 1], string.format('%d', book.seq), header,
      log[2] and table.concat(log) or log[1])
  end
  if book.changed then
    local cache = book.cache
    for field in pairs(book.changed) do
      writes[written + 1], writes[written + 2], written = field, cache[field], written + 2
    end
  end
  writes[2] = head(book)
  -- Some managed servers allow a command 3,999 arguments.
  for first = 1, written, 3000 do
    call('HSET', book.key, unpack(writes, first, math.min(first + 2999, written)))
  end
  if book.new_holds and book.new_holds[1] then
    call('ZADD', KEYS[book.first_key + 2], unpack(book.new_holds))
  end
  if book.ended_holds and book.ended_holds[1] then
    call('ZREM', KEYS[book.first_key + 2], unpack(book.ended_holds))
  end
  if book.refusals then
    for reason, times in pairs(book.refusals) do
      call('HINCRBY', book.key, string.format('n%d', reason), string.format('%d', times))
    end
  end
  return writes[2]
end

return {
  time = time, open = open, fetch = fetch, set = set,
  head = head, commit = commit, ignore_memory_limit = ignore_memory_limit, REST = 27,
}
