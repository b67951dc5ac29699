-- An order's record, and the steps that change it. Nothing here decides whether a step is allowed.
-- Each step journals itself, and returns the order's new record.
--
-- An order is held (h), spent (s), expired (e), cancelled (c) or blocked (b).

local encode, decode, sub = struct.pack, struct.unpack, string.sub

local Holds, move = require('holds'), require('tally')

local Order = {}

-- Decodes an order. `amount` and `units` are what it has left after any refunds.
function Order.read(book, record)
  local state, batch, charged, amount, units, duration, owners, has_refunds, at =
    decode('<c1I5I6xI6I4I5Hc0xB', record)
  local order = {
    record = record, state = state, batch = batch, charged = charged,
    amount = amount, units = units, deadline = charged + duration, owners = owners,
  }
  if has_refunds == 1 then
    order.refunded_amount, order.refunded_units = decode('<I6I4', record, at)
    order.amount, order.units = amount - order.refunded_amount, units - order.refunded_units
  end
  -- What was charged before the clock was reset is in no later period, whatever its date.
  if book.reset and batch <= book.reset.seq then
    order.charged = math.min(charged, book.reset.at - 1)
  end
  return order
end

-- Where an order's record has the flag for refunds; and the field of its subject's previous order.
function Order.tail(order)
  local at = 32 + #order.owners
  return at, sub(order.record, at + (order.refunded_amount and 11 or 1))
end

-- Journals a step by its letter, and writes the order's record, which is `state`, when it was
-- `charged`, and then `rest`. A new order's rest is its terms and its subject's `previous` order.
local function write(book, field, order, letter, amount, units, text, state, rest, previous)
  local owners = order.owners
  local terms =
    encode('<c1I6I4I5Hc0B', letter, amount, units, order.batch, #owners, owners, #field - 2)
  local record = encode('<c1I5I6', state, book.seq + 1, order.charged)
    .. (previous and terms .. '\0' .. previous or rest or sub(order.record, 13))
  if book.caches_orders then
    local undo = book.undo
    if undo then
      undo[#undo + 1], undo[#undo + 2] = field, book.cache[field] or false
    end
    book.cache[field] = record
  end
  local writes, written, log, logged = book.writes, book.written + 2, book.log, book.logged + 2
  writes[written - 1], writes[written], book.written = field, record, written
  log[logged - 1], log[logged], book.logged =
    terms, text and encode('<c0Hc0', field, #text, text) or field, logged
  return record
end

-- Spends a held order.
function Order.confirm(book, field, order)
  local further = book.further
  if further then
    further.move(book, further.split(book, order.owners), 0, 0, 0, order.charged, 'force', -1)
  end
  Holds.finish(book, field, order.amount, order.units)
  return write(book, field, order, 'C', order.amount, order.units, nil, 's')
end

-- Gives back all that a held or spent order has left, and leaves it in `state`.
local function give_back(book, field, order, letter, state)
  local amount, units, is_held = order.amount, order.units, order.state == 'h'
  move(book, order.owners, -amount, -units, -1, order.charged, is_held and -1 or 0)
  if is_held then
    Holds.finish(book, field, amount, units)
  end
  return write(book, field, order, letter, amount, units, nil, state)
end

function Order.cancel(book, field, order)
  return give_back(book, field, order, order.state == 'h' and 'U' or 'X', 'c')
end

function Order.expire(book, field, order)
  return give_back(book, field, order, 'E', 'e')
end

-- Cancels an expired order, which has nothing to give back.
function Order.void(book, field, order)
  return write(book, field, order, 'V', 0, 0, nil, 'c')
end

function Order.refund(book, field, order, amount, units, id)
  move(book, order.owners, -amount, -units, 0, order.charged, 0)
  local at, previous = Order.tail(order)
  local rest = encode('<c0BI6I4c0', sub(order.record, 13, at - 1), 1,
    (order.refunded_amount or 0) + amount, (order.refunded_units or 0) + units, previous)
  return write(book, field, order, 'F', amount, units, id, 's', rest)
end

-- Spends an expired order again.
function Order.regrant(book, field, order)
  move(book, order.owners, order.amount, order.units, 1, book.now, 0)
  order.charged, book.grants = book.now, book.grants + 1
  return write(book, field, order, 'L', order.amount, order.units, nil, 's')
end

-- Spends an order whatever the limits say. It is expired, or else it has no record of its own yet.
function Order.repair(book, field, order, note)
  local is_new = order.state ~= 'e'
  order.charged, book.grows = book.now, book.grows or is_new
  local previous =
    move(book, order.owners, order.amount, order.units, 1, book.now, 0, is_new and field)
  return write(book, field, order, 'R', order.amount, order.units, note, 's', nil,
    is_new and previous)
end

-- Takes an id that no order has, so that none can be granted under it.
function Order.block(book, field)
  book.grows = true
  local nothing = { owners = 's', batch = 0, charged = book.now }
  return write(book, field, nothing, 'B', 0, 0, nil, 'b', nil, '')
end

return Order
