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

-- Journals a step by its letter, with any `text`, and writes the order in its new `state`. An order
-- that has no `record` yet is linked to its subject's `previous` one.
local function write(book, field, order, state, letter, amount, units, text)
  local owners = order.owners
  local terms =
    encode('<c1I6I4I5Hc0B', letter, amount, units, order.batch, #owners, owners, #field - 2)
  local record = encode('<c1I5I6', state, book.seq + 1, order.charged)
    .. (order.record and sub(order.record, 13) or terms .. '\0' .. order.previous)
  if book.caches_orders then
    local undo = book.undo
    if undo then
      local count = #undo
      undo[count + 1], undo[count + 2] = field, book.cache[field] or false
    end
    book.cache[field] = record
  end
  local writes, written, log = book.writes, book.written + 2, book.log
  local logged = #log
  writes[written - 1], writes[written], book.written = field, record, written
  log[logged + 1], log[logged + 2], book.events =
    terms, text and encode('<c0Hc0', field, #text, text) or field, book.events + 1
  return record
end

-- Spends a held order.
function Order.confirm(book, field, order)
  local further = book.further
  if further then
    further.move(book, further.split(book, order.owners), 0, 0, 0, order.charged, 'force', -1)
  end
  Holds.finish(book, field, order.amount, order.units)
  return write(book, field, order, 's', 'C', order.amount, order.units)
end

-- Gives back all that a held or spent order has left, and leaves it in `state`.
local function give_back(book, field, order, letter, state)
  local amount, units, is_held = order.amount, order.units, order.state == 'h'
  move(book, order.owners, -amount, -units, -1, order.charged, is_held and -1 or 0)
  if is_held then
    Holds.finish(book, field, amount, units)
  end
  return write(book, field, order, state, letter, amount, units)
end

function Order.cancel(book, field, order)
  return give_back(book, field, order, order.state == 'h' and 'U' or 'X', 'c')
end

function Order.expire(book, field, order)
  return give_back(book, field, order, 'E', 'e')
end

-- Cancels an expired order, which has nothing to give back.
function Order.void(book, field, order)
  return write(book, field, order, 'c', 'V', 0, 0)
end

function Order.refund(book, field, order, amount, units, id)
  move(book, order.owners, -amount, -units, 0, order.charged, 0)
  local at, previous = Order.tail(order)
  order.record = encode('<c0BI6I4c0', sub(order.record, 1, at - 1), 1,
    (order.refunded_amount or 0) + amount, (order.refunded_units or 0) + units, previous)
  return write(book, field, order, 's', 'F', amount, units, id)
end

-- Spends an expired order again.
function Order.regrant(book, field, order)
  move(book, order.owners, order.amount, order.units, 1, book.now, 0)
  order.charged, book.grants = book.now, book.grants + 1
  return write(book, field, order, 's', 'L', order.amount, order.units)
end

-- Spends an order whatever the limits say. It is expired, or else it has no record of its own yet.
function Order.repair(book, field, order, note)
  local is_new = not order.record
  order.charged, book.grows = book.now, book.grows or is_new
  order.previous =
    move(book, order.owners, order.amount, order.units, 1, book.now, 0, is_new and field)
  return write(book, field, order, 's', 'R', order.amount, order.units, note)
end

-- Takes an id that no order has, so that none can be granted under it.
function Order.block(book, field)
  book.grows = true
  local nothing = { owners = 's', batch = 0, charged = book.now, previous = '' }
  return write(book, field, nothing, 'b', 'B', 0, 0)
end

return Order
