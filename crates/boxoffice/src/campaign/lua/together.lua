-- Runs linked operations: all of them, or none. Each is a section that stands as 't', except that
-- the last stands as 'l'. Each is carried out as if it were alone, so the next sees what it did. If
-- one fails, the books go back to where they were.

local run, stream = require('section'), require('call').stream

local Group = {}
-- How each book stood before the group; and whether the last operation is running.
local saved, count, is_last = {}, 0, false

-- While a book has an `undo`, whoever changes its cache notes there what the field had at first.
-- The last operation needs none of this, since one that fails changes nothing.
function Group.save(book)
  if not (is_last or book.undo) then
    local total, held, today = book.total, book.held, book.today
    book.undo, count = {}, count + 1
    saved[count] = {
      book, book.written, book.logged, book.grants, book.grows or false,
      total.amount, total.units, total.orders, held.amount, held.units, held.orders,
      today.amount, today.units, today.orders,
      book.new_holds and #book.new_holds or 0, book.ended_holds and #book.ended_holds or 0,
    }
  end
end

local function shorten(list, length)
  for i = list and #list or 0, length + 1, -1 do
    list[i] = nil
  end
end

local function go_back(book, ...)
  local total, held, today = book.total, book.held, book.today
  local new_holds, ended_holds
  book.written, book.logged, book.grants, book.grows,
    total.amount, total.units, total.orders, held.amount, held.units, held.orders,
    today.amount, today.units, today.orders, new_holds, ended_holds = ...
  shorten(book.new_holds, new_holds)
  shorten(book.ended_holds, ended_holds)
  for field, value in pairs(book.undo) do
    book.cache[field] = value
    if value == '' and book.changed then
      book.changed[field] = nil
    end
  end
  book.undo = false
end

function Group.restore()
  for i = 1, count do
    go_back(unpack(saved[i]))
  end
  count = 0
end

-- As section.lua. If one operation fails, the answer of the others is '-'.
return function(books, at, answers, answered)
  local first, failed = answered + 1, false
  repeat
    is_last = string.sub(stream, at, at) == 'l'
    if failed then
      at, answered = struct.unpack('<xI4', stream, at) + 1, answered + 1
    else
      at, answered = run(books, at, answers, answered, Group)
      local answer = answers[answered]
      failed = answer ~= 'G' and not string.find(answer, '^[DBP]') and answered
    end
  until is_last
  if failed then
    Group.restore()
    for i = first, answered do
      answers[i] = i == failed and answers[i] or '-'
    end
  end
  for i = 1, count do
    saved[i][1].undo = false
  end
  count = 0
  return at, answered
end
