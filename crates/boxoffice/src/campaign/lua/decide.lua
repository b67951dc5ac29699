-- Decides one operation, and takes its step. The order is looked up before the campaign's state and
-- the limits: a winner who asks again has still won.
--
-- Each verb's function takes the book, the order's field, the order or false, the request, and the
-- order's index. The rulings are those of operation.lua.

local Book, Call, Order = require('book'), require('call'), require('order')

local SUSPENDED, CLOSED, CANCELLED, EXPIRED = 18, 19, 20, 21

-- Whether an order was granted for this request. One that names no tags can leave them out.
local function is_same(order, request, may_omit_tags)
  local amount = order.amount + (order.refunded_amount or 0)
  return amount <= request.amount and amount >= (request.at_least or request.amount)
    and request.units == order.units + (order.refunded_units or 0)
    and (request.owners == order.owners
      or may_omit_tags and request.owners == string.match(order.owners, '^[^\254]*'))
end

-- A check too.
local function deduct(book, _, order, request, index, ...)
  if not order then
    return require('deduct').new_order(book, request, index, ...)
  elseif order.state ~= 'b' and not is_same(order, request) then
    return 'conflict'
  elseif order.state == 'h' or order.state == 's' then
    return 'replayed'
  end
  return 'refused', order.state == 'e' and EXPIRED or CANCELLED
end

-- A confirmation that comes after the hold has expired must fit the limits again.
local function confirm_late(book, field, order, index)
  local terms = string.sub(order.record, 13, Order.tail(order) - 1)
  local fits, ruling, reason, left = require('deduct').fit(book, index, terms)
  if not fits then
    return ruling, reason, left
  end
  return 'done', Order.regrant(book, field, order)
end

local function confirm(book, field, order, _, index)
  local state = order and order.state
  if not state then
    return 'not_found'
  elseif state == 's' then
    return 'replayed'
  elseif state == 'c' or state == 'b' then
    return 'refused', CANCELLED
  elseif book.mode == CLOSED or book.mode == SUSPENDED and state == 'e' then
    return 'refused', book.mode
  elseif state == 'e' then
    return confirm_late(book, field, order, index)
  end
  return 'done', Order.confirm(book, field, order)
end

local function cancel(book, field, order)
  local state = order and order.state
  if state == 'c' or state == 'b' then
    return 'replayed'
  elseif book.mode == CLOSED then
    return 'refused', CLOSED
  elseif state == 'e' then
    return 'done', Order.void(book, field, order)
  elseif state then
    return 'returned', Order.cancel(book, field, order)
  elseif Call.is_full then
    return 'full'
  end
  return 'done', Order.block(book, field)
end

-- A cancellation that leaves a spent order alone.
local function release(book, field, order)
  local ALREADY_SPENT = 27
  if order and order.state == 's' then
    return 'refused', ALREADY_SPENT
  end
  return cancel(book, field, order)
end

local function refund(book, field, order, request)
  local NOT_CONFIRMED, TOO_LARGE, REFUSED_BEFORE = 22, 23, 28
  local amount, units = request.amount, request.units
  if not order then
    return 'not_found'
  end
  local receipt = struct.pack('<c1Hc0c0', 'r', #field, field, request.text)
  local earlier, terms = Book.fetch(book, receipt), struct.pack('<I6I4', amount, units)
  if earlier ~= '' then
    return earlier == terms and 'replayed' or 'conflict'
  elseif order.state ~= 's' then
    return 'refused', order.state == 'h' and NOT_CONFIRMED or order.state == 'e' and EXPIRED
      or CANCELLED
  elseif book.mode == CLOSED then
    return 'refused', CLOSED
  elseif amount > order.amount or units > order.units then
    return 'refused', TOO_LARGE
  elseif request.is_twin then
    return 'refused', REFUSED_BEFORE
  elseif Call.is_full then
    return 'full'
  end
  Book.set(book, receipt, terms)
  book.grows = true
  return 'done', Order.refund(book, field, order, amount, units, request.text)
end

-- A repair passes every limit but the largest numbers that a tally can store.
local function repair(book, field, order, request)
  local MOST_AMOUNT, MOST_UNITS, TOTAL_AMOUNT, TOTAL_UNITS = 9e15 + 1, 1e12 + 1, 1, 2
  local total, is_new = book.total, not order or order.state == 'b'
  if is_new and request.is_invalid then
    return 'invalid'
  elseif is_new then
    order = {
      amount = request.amount, units = request.units, owners = request.owners,
      batch = order and order.batch or 0,
    }
  elseif not is_same(order, request, true) then
    return 'conflict'
  elseif order.state ~= 'e' then
    return confirm(book, field, order)
  end
  if book.mode == CLOSED then
    return 'refused', CLOSED
  elseif order.amount > MOST_AMOUNT - total.amount then
    return 'refused', TOTAL_AMOUNT, MOST_AMOUNT - total.amount
  elseif order.units > MOST_UNITS - total.units then
    return 'refused', TOTAL_UNITS, MOST_UNITS - total.units
  elseif is_new and Call.is_full then
    return 'full'
  end
  return 'done', Order.repair(book, field, order, request.text)
end

local function show(_, _, order)
  return order and 'replayed' or 'not_found'
end

return {
  G = deduct, K = deduct, C = confirm, X = cancel, U = release, F = refund, R = repair, S = show,
}
