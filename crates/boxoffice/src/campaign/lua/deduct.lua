-- Sees a charge through that sell.lua could not simply grant or refuse: it may have to wait for
-- overdue holds, take less than it asked for, or only be checked. The rulings are operation.lua's.

local Call, sell = require('call'), require('sell')

local Deduct = {}

-- Finds how much of these terms fits the limits, which is all or nothing without `at_least`.
-- Returns the terms that fit; or else nil and a ruling. The last three arguments are what sell.lua
-- has found in the way, if it has been asked already.
function Deduct.fit(book, index, terms, at_least, reason, left, tally)
  if not reason then
    reason, left, tally = select(3, sell(book, terms, 1, index, index))
  end
  if not reason then
    return terms
  end
  local FURTHER = 32
  local measure = (reason < FURTHER and reason - 1 or reason - FURTHER) % 3
  local relief = book.has_overdue
    and require('overdue').relieve(book, terms, at_least, reason, measure, left, tally)
  if relief == 'later' then
    return nil, 'later'
  elseif relief == 'now' then
    return Deduct.fit(book, index, terms, at_least)
  elseif measure == 0 and at_least and left >= at_least then
    local less = struct.pack('<c1I6c0', 'G', left, string.sub(terms, 8))
    return Deduct.fit(book, index, less, at_least)
  end
  return nil, 'refused', reason, left
end

-- Decides a deduct, or a check, of an order that does not exist.
function Deduct.new_order(book, request, index, ...)
  local REFUSED_BEFORE = 28
  if request.is_invalid then
    return 'invalid'
  elseif book.shut then
    return 'refused', book.shut
  end
  local terms, ruling, reason, left = Deduct.fit(book, index, request.terms, request.at_least, ...)
  if not terms then
    return ruling, reason, left
  elseif string.sub(request.terms, 1, 1) == 'K' then
    return 'checked', (struct.unpack('<xI6', terms))
  elseif request.is_twin then
    return 'refused', REFUSED_BEFORE
  elseif Call.is_full then
    return 'full'
  end
  sell(book, terms, 1, index, index, {}, 0)
  local record = book.writes[book.written]
  return terms == request.terms and 'granted' or 'done', record
end

return Deduct
