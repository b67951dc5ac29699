-- The plan is what Rust has worked out from a campaign's rules and the calendar: which scopes are
-- counted, their limits, and when their periods began. It holds for a stretch of time. The scripts
-- know no time zone, and further.lua treats all scopes alike, so a new kind of limit is added in
-- terms.rs.

-- Gives the book the plan that starts at `at` of its opening. Returns where the plan ends, or nil
-- if it is for another time.
return function(book, at)
  local opening = ARGV[book.first_arg]
  local from, to, day_start, day, shut, has_daily_limits, reset_at, reset_seq, further, rest =
    struct.unpack('<dddHBBI6I5B', opening, at)
  if book.now < from or book.now >= to then
    return nil
  end
  if book.day_start ~= day_start then
    book.day_start, book.today = day_start, { amount = 0, units = 0, orders = 0 }
  end
  book.day = day
  -- An order's record says which journal batch changed it last, and when it was charged.
  book.when = struct.pack('<I5I6', book.seq + 1, book.now)
  -- Why new orders are refused, if they are: the operator's reason, or else the calendar's.
  if book.mode ~= 0 or shut ~= 0 then
    book.shut = book.mode ~= 0 and book.mode or shut
  end
  if has_daily_limits == 1 then
    book.has_daily_limits = true
  end
  if reset_seq > 0 then
    book.reset = { at = reset_at, seq = reset_seq }
  end
  if further > 0 then
    rest = require('further').read_scopes(book, opening, rest, further)
  end
  return rest
end
