-- What a run of orders.lua is told about itself.
--
--   intent     to write (w), only to look (l), or to settle (s): to end the holds that were due by
--              `as_of`, and move the clock no further
--   is_full    Redis has turned away an earlier attempt for lack of memory
--   sender     names the caller's process
--   is_resent  an earlier copy of this call may have run
--   stream     has all this, and from `start` on the operations

local intent, full, sender, as_of, start = struct.unpack('<c1Bc3I6', ARGV[1])
return {
  intent = intent, as_of = as_of, is_full = full == 1, sender = sender,
  is_resent = ARGV[#ARGV] == '1', stream = ARGV[1], start = start,
}
