-- The plan is what terms.rs has worked out from a campaign's rules and the calendar: which scopes
-- are counted, their limits, and when their periods began. It holds for a stretch of time.
--
-- It gives the book these fields:
--   day               today's number, as subjects' records have it
--   when              the journal batch and the time, as a new order's record has them
--   shut              why new orders are refused, if they are
--   has_daily_limits  whether the campaign or a subject is limited by the day
--   reset             the time and the entry of the last reset of the clock, if there was one
--   further           the module further.lua, if the campaign has `further_scopes`

-- Gives the book the plan that starts at `at` of its opening. Returns where the plan ends, or nil
-- if it is for another time.
return function(book, at)
  local opening = ARGV[book.first_arg]
  local from, to, day_start, day, shut, has_daily_limits, reset_at, reset_seq, scopes, rest =
    struct.unpack('<dddHBBI6I5B', opening, at)
  if book.now < from or book.now >= to then
    return nil
  end
  if book.day_start ~= day_start then
    book.day_start, book.today = day_start, { amount = 0, units = 0, orders = 0 }
  end
  book.day, book.when = day, struct.pack('<I5I6', book.seq + 1, book.now)
  -- The operator's reason comes before the calendar's.
  if book.mode ~= 0 or shut ~= 0 then
    book.shut = book.mode ~= 0 and book.mode or shut
  end
  if has_daily_limits == 1 then
    book.has_daily_limits = true
  end
  if reset_seq > 0 then
    book.reset = { at = reset_at, seq = reset_seq }
  end
  if scopes > 0 then
    rest = require('further').read_scopes(book, opening, rest, scopes)
  end
  return rest
end
