-- Ends the holds that are overdue. There is no daemon: each script frees a bounded number before it
-- decides anything, and an order waits only if those that remain could make room for it.

local call, Order, Subject = redis.call, require('order'), require('subject')

local Overdue = {}

-- Ends the first holds that are due by `time`, and notes whether more are.
function Overdue.expire_due(book, time)
  local MOST, key = 256, KEYS[book.first_key + 2]
  local due = call('ZRANGEBYSCORE', key, '-inf', string.format('%d', time), 'LIMIT', 0, MOST)
  book.next_expiry = tonumber(call('ZRANGE', key, #due, #due, 'WITHSCORES')[2]) or math.huge
  book.has_overdue = book.next_expiry <= time
  if #due > 0 then
    book.caches_orders = true
    for i, record in ipairs(call('HMGET', book.key, unpack(due))) do
      Order.expire(book, due[i], Order.read(book, record))
    end
  end
end

-- Ends an order's hold if it is overdue, and then returns its new record.
function Overdue.expire(book, field, record)
  local order = Order.read(book, record)
  return order.state == 'h' and order.deadline <= book.now and Order.expire(book, field, order)
end

-- Walks back through a subject's orders, as far as this script may, and ends an overdue hold.
local function relieve_subject(book, subject)
  -- A batch must fit one page of the journal, which has 1,024 entries.
  local MOST_STEPS, MOST_EVENTS = 2048, 400
  local field = book.cache[subject] == '' and '' or select(7, Subject.read(book.cache[subject]))
  while field ~= '' do
    book.steps_walked = (book.steps_walked or 0) + 1
    if book.steps_walked > MOST_STEPS or book.events >= MOST_EVENTS then
      return 'later'
    end
    local record = book.cache[field] or call('HGET', book.key, field)
    if Overdue.expire(book, field, record) then
      return 'now'
    end
    field = select(2, Order.tail(Order.read(book, record)))
  end
end

-- While holds are overdue, says when they can make room for these terms, under the limit that
-- sell.lua has found in the way: 'now' if one has just been ended, 'later', or nil for never.
function Overdue.relieve(book, terms, at_least, reason, measure, left, tally)
  local DAY, SUBJECT, ORDER, FURTHER = 4, 7, 13, 32
  local amount, units, owners = struct.unpack('<xI6I4xxxxxHc0', terms)
  if reason < SUBJECT then
    local needed = ({ at_least or amount, units, 1 })[measure + 1]
    local name = ({ 'amount', 'units', 'orders' })[measure + 1]
    local held = math.min(book.held[name], (reason < DAY and book.total or book.today)[name])
    return held > 0 and left + held >= needed and 'later' or nil
  elseif reason < ORDER or reason >= FURTHER and string.sub(tally, 1, 1) == 's' then
    return relieve_subject(book, string.match(owners, '^[^\254]*'))
  end
  return reason >= FURTHER and book.further.may_have_overdue(book, reason - measure, tally)
    and 'later' or nil
end

return Overdue
