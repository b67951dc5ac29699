-- Keeps a book's open holds: their sum, and the set that orders them by their deadlines.

local function begin(book, field, amount, units, deadline)
  local held, holds = book.held, book.new_holds or {}
  if deadline ~= book.last_deadline then
    book.last_deadline, book.last_score = deadline, string.format('%d', deadline)
    book.next_expiry, book.new_holds = math.min(book.next_expiry, deadline), holds
  end
  local count = #holds
  holds[count + 1], holds[count + 2] = book.last_score, field
  held.amount, held.units, held.orders = held.amount + amount, held.units + units, held.orders + 1
end

local function finish(book, field, amount, units)
  local held, holds = book.held, book.ended_holds or {}
  holds[#holds + 1], book.ended_holds = field, holds
  held.amount, held.units, held.orders = held.amount - amount, held.units - units, held.orders - 1
end

return { begin = begin, finish = finish }
