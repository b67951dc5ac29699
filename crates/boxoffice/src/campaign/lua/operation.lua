-- Runs the operations that sell.lua does not: has each decided and carried out, and answers it.
--
--   ruling                 answer
--   granted                G, for a new order that got all that it asked for
--   done, record           D order
--   returned, record       B order, which has given back what it had left
--   replayed               P order
--   checked, amount        K amount, which a deduct would get
--   refused, reason, left  N reason left; or O reason left order, if the order exists
--   conflict               ! order, which has other content
--   not_found              ?
--   invalid                I, as a subject or a tag is missing, or a tag is unknown
--   later                  W, to ask again once overdue holds have been freed
--   full                   M, as it needs memory that Redis lacks
--
-- An order in an answer ends with the byte 255, which no text has. section.lua answers ~ if a book
-- is not as the caller knows it, and together.lua answers - for those that another has failed.

local Call, Order, VERBS = require('call'), require('order'), require('decide')

local NO_REQUEST = {}

-- Who is told no is never charged: sees to it that no other copy of the request is carried out.
-- Returns false if that needs memory that Redis lacks.
local function make_final(book, field, is_new_order, request, reason)
  local CLOSED, REFUSED_BEFORE = 19, 28
  local is_second = Call.is_resent or request.is_retry
  if is_second and is_new_order and book.mode ~= CLOSED then
    return not Call.is_full and Order.block(book, field)
  elseif request.digest and reason ~= REFUSED_BEFORE and (is_second or request.is_relayed) then
    require('twins').remember(book, request.digest, not is_second and Call.sender)
  end
  return true
end

-- Answers an operation that takes no step.
local function decline(book, verb, field, record, request, ruling, reason, left)
  if (ruling == 'refused' or ruling == 'not_found')
    and not make_final(book, field, verb == 'G' and not record, request, reason) then
    return 'M'
  elseif ruling == 'refused' then
    local refusal = require('refusal')(book, reason, left or 0, verb == 'K')
    return record and 'O' .. string.sub(refusal, 2) .. record .. '\255' or refusal
  elseif ruling == 'conflict' then
    return '!' .. record .. '\255'
  elseif ruling == 'checked' then
    return struct.pack('<c1d', 'K', reason)
  end
  return ruling == 'not_found' and '?' or ruling == 'invalid' and 'I'
    or ruling == 'later' and 'W' or 'M'
end

-- Takes the operations of a section from the index `first` to `last`, whose requests start at `at`.
-- Returns where the next request starts, and the next index. Any further arguments are what
-- sell.lua has found in the way of the first.
return function(section, at, first, last, ...)
  local book, verb, answers, shift = section.book, section.verb, section.answers, section.shift
  local decide, fetched, offset = VERBS[verb], book.fetched, book.first_arg - 1
  local read_request = string.find('GKFR', verb, 1, true) and require('request').read
  for index = first, last do
    local field, request = ARGV[offset + index], NO_REQUEST
    if read_request then
      request, at = read_request(book, field, at, section.has_extras)
    end
    local record = book.caches_orders and book.cache[field] or fetched[index]
    if record and book.has_overdue then
      record = require('overdue').expire(book, field, record) or record
    end
    local order = record and Order.read(book, record)
    local ruling, detail, left = decide(book, field, order, request, index, ...)

    local answer
    if ruling == 'done' or ruling == 'returned' then
      answer = (ruling == 'done' and 'D' or 'B') .. detail .. '\255'
    elseif ruling == 'replayed' then
      answer = 'P' .. record .. '\255'
    elseif ruling == 'granted' then
      answer = 'G'
    else
      if section.linked then
        section.linked.restore()
      end
      answer = decline(book, verb, field, record, request, ruling, detail, left)
    end
    answers[shift + index] = answer
    if ruling == 'later' and section.is_in_series then
      book.is_waiting = true
      return at, index + 1
    end
  end
  return at, last + 1
end
