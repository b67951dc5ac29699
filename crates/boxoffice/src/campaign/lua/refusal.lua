-- Counts a refusal, unless it `is_check`, and returns its answer.

-- Those of a sell-out are all alike.
local last_reason, last_left, last_answer

return function(book, reason, left, is_check)
  if not is_check then
    local refusals = book.refusals or {}
    refusals[reason], book.refusals = (refusals[reason] or 0) + 1, refusals
  end
  if reason ~= last_reason or left ~= last_left then
    last_reason, last_left, last_answer = reason, left, struct.pack('<c1Bd', 'N', reason, left)
  end
  return last_answer
end
