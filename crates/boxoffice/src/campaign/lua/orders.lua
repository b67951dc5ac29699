-- Carries out a batch of operations on the orders of one or several books, in turn.
--
-- ARGV[1]  see call.lua; then the operations, in the sections of section.lua
-- ARGV     then those of each book. The rest of its opening is as `open` takes it, and its fields
--          are those of its operations' orders, and then any others that are worth reading at once
-- last     '1' if an earlier copy of this call may have run
-- Result   the last argument and the answers, in one string. Then for each book its head, and '!'
--          after it if the witness is lost; or '' if it is not as the caller knows it

local Call, Book = require('call'), require('book')
local adopt_plan, run_section = require('plan'), require('section')

-- Returns a book that is ready for its operations, or false; and where the next one's ARGV start.
local function open(first_key, first_arg, time)
  local book, next_arg = Book.open(first_key, first_arg, time)
  local opening = ARGV[first_arg]
  local orders, has_repeats, plan_at = struct.unpack('<HB', opening, Book.REST)
  local ahead_at = book and adopt_plan(book, plan_at)
  if not ahead_at then
    return false, next_arg
  elseif ahead_at <= #opening then
    book.read_ahead, book.ahead_at = require('ahead'), ahead_at
  end
  for i = 3 + orders, #book.fetched do
    book.cache[ARGV[first_arg - 1 + i]] = book.fetched[i] or ''
  end
  if has_repeats == 1 then
    book.caches_orders = true
  end
  if book.next_expiry <= book.now then
    require('overdue').expire_due(book, book.now)
  end
  return book, next_arg
end

local books, answers, stream = {}, { ARGV[#ARGV], nil }, Call.stream
local time, next_arg = Call.intent == 's' and Call.as_of or Book.time(), 2
for i = 1, #KEYS / 3 do
  books[i], next_arg = open(3 * i - 2, next_arg, time)
end

local at, answered = Call.start, 1
while at <= #stream do
  local run = string.sub(stream, at, at) == 't' and require('together') or run_section
  at, answered = run(books, at, answers, answered)
end

local result, grows = { table.concat(answers), '' }, false
for i = 1, #books do
  grows = grows or books[i] and books[i].grows
end
-- A full Redis turns away only what adds an order or a refund.
if not grows then
  Book.ignore_memory_limit()
end
for i = 1, #books do
  local book, head = books[i], ''
  if book and Call.intent == 'l' then
    -- Waiting for the replicas proves something only after a write.
    redis.call('HSET', book.key, 'head', book.fetched[1])
    head = Book.head(book)
  elseif book then
    for number = 1, book.further and #book.further_scopes or 0 do
      book.further.list_new_values(book, book.further_scopes[number])
    end
    head = Book.commit(book)
  end
  result[i + 1] = book and book.is_lost and head .. '!' or head
end
return result
