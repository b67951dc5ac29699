-- Reads a campaign. It moves no clock and ends no hold. It changes the book only if it finds that
-- history was lost.
--
-- ARGV[1]  what to read. Each function below says what it finds in the rest of the book's opening
-- ARGV     then those of the book
-- Result   the head; the moment that was read; what the reader returns. Or '' if the book is not as
--          the caller knows it

local call, decode, Book = redis.call, struct.unpack, require('book')

local readers = {}

-- Returns each of the book's fields, or '' for one that is absent.
function readers.fields(book, result)
  for i = 3, #book.fetched do
    result[i] = book.fetched[i] or ''
  end
end

-- Takes how many orders at most, and the field of the first or nothing. The first field is the
-- subject's. Returns the fields, and then the field and record of each order.
function readers.subject(book, result, opening)
  readers.fields(book, result)
  local record, field = result[3], string.sub(opening, Book.REST + 2)
  if field == '' and record ~= '' then
    field = string.sub(record, 20 + 16 * string.byte(record, 19))
  end
  for _ = 1, decode('<H', opening, Book.REST) do
    local order = field ~= '' and call('HGET', book.key, field)
    if not order then
      return
    end
    local owners, has_refunds, tail = decode('<Hc0xB', order, 29)
    if string.match(owners, '^[^\254]*') ~= ARGV[4] then
      return
    end
    result[#result + 1], result[#result + 2] = field, order
    field = string.sub(order, tail + 10 * has_refunds)
  end
end

-- Takes a sequence number, and how many entries after it a batch may end. Returns the id, the
-- header and the records of each batch; and true if a follower has seen everything.
function readers.entries(book, result, opening)
  local after, page = decode('<dd', opening, Book.REST)
  if after >= book.seq then
    return true
  end
  local first, last = string.format('%d', after + 1), string.format('%d', after + page)
  for i, batch in ipairs(call('XRANGE', KEYS[2], first, last)) do
    result[3 * i], result[3 * i + 1], result[3 * i + 2] = batch[1], batch[2][1], batch[2][2]
  end
end

-- The deadline of the last hold that is overdue, or 0.
local function last_overdue(book)
  if book.next_expiry > book.now then
    return 0
  end
  local now = string.format('%d', book.now)
  local last = call('ZRANGE', KEYS[3], now, '-inf', 'BYSCORE', 'REV', 'LIMIT', 0, 1, 'WITHSCORES')
  return tonumber(last[2]) or 0
end

local time = Book.time()
local book = Book.open(1, 2, time)
if not book then
  return ''
end
local moment = struct.pack('<ddB', time, last_overdue(book), book.is_lost and 1 or 0)
local result = { book.fetched[1], moment }
local is_idle = readers[ARGV[1]](book, result, ARGV[2])
if book.is_newly_lost then
  Book.ignore_memory_limit()
  result[1] = Book.commit(book)
elseif not is_idle then
  -- Waiting for the replicas proves something only after a write.
  Book.ignore_memory_limit()
  call('HSET', book.key, 'head', result[1])
end
return result
