-- Runs linked operations: all of them, or none. Each is a section that stands as 't', except that
-- the last stands as 'l'. Each is carried out as if it were alone, so the next sees what it did. If
-- one fails, the books go back to where they were.

local run, stream = require('section'), require('call').stream

local Linked = {}
-- How a book stood before each operation so far.
local saved, count = {}, 0

-- Once a book has an `undo`, whoever changes its cache adds the field and its old value to that.
function Linked.save(book)
  local total, held, today = book.total, book.held, book.today
  book.undo, count = book.undo or {}, count + 1
  saved[count] = {
    book, #book.undo, #book.log,
    book.new_holds and #book.new_holds, book.ended_holds and #book.ended_holds,
    book.written, book.events, book.grants, book.grows,
    total.amount, total.units, total.orders, held.amount, held.units, held.orders,
    today.amount, today.units, today.orders,
  }
end

local function shorten(list, length)
  for i = list and #list or 0, (length or 0) + 1, -1 do
    list[i] = nil
  end
end

local function go_back(book, undone, logged, new_holds, ended_holds, ...)
  local total, held, today, undo = book.total, book.held, book.today, book.undo
  book.written, book.events, book.grants, book.grows,
    total.amount, total.units, total.orders, held.amount, held.units, held.orders,
    today.amount, today.units, today.orders = ...
  for i = #undo, undone + 2, -2 do
    local field, value = undo[i - 1], undo[i]
    book.cache[field] = value
    if (value == '' or not value) and book.changed then
      book.changed[field] = nil
    end
  end
  shorten(undo, undone)
  shorten(book.log, logged)
  shorten(book.new_holds, new_holds)
  shorten(book.ended_holds, ended_holds)
end

function Linked.restore()
  for i = count, 1, -1 do
    go_back(unpack(saved[i], 1, 18))
  end
  count = 0
end

-- As section.lua. If one operation fails, the answer of the others is '-'.
return function(books, at, answers, answered)
  local first, failed = answered + 1, false
  repeat
    local is_last = string.sub(stream, at, at) == 'l'
    if failed then
      at, answered = struct.unpack('<xI4', stream, at) + 1, answered + 1
    else
      at, answered = run(books, at, answers, answered, Linked)
      local answer = answers[answered]
      failed = answer ~= 'G' and not string.find(answer, '^[DBP]') and answered
    end
  until is_last
  if failed then
    Linked.restore()
    for i = first, answered do
      answers[i] = i == failed and answers[i] or '-'
    end
  end
  count = 0
  return at, answered
end
