-- What a script is asked, and what it answers. script.rs is the other end.
--
-- ARGV: the steps, packed; whether Redis is full; the script's own arguments; and last, whether
--       the call was resent.
-- luacheck: ignore 211

local is_full, is_resent = ARGV[2] == '1', ARGV[#ARGV] == '1'

-- A step: its verb, its lock's index, the turn's id, and whether details follow. If none do, those
-- of the step before it still stand.
local STEP = '<c1Hc16B'
-- A number and a lease. Then a remote turn's recipient, a profile and a note, which may be empty.
local DETAILS = '<dI4Bc0Bc0Hc0'

-- An answer begins with a letter.
local HOLDS, QUEUED, BUSY, GONE, DONE, SWEPT, PARTLY_SWEPT = 'H', 'Q', 'B', 'G', 'D', 'S', 'U'
local QUEUE_FULL, NO_MEMORY, OTHER_MODE, NEWER_FORMAT = 'F', 'M', 'X', 'V'
-- A holder is told its number and lease. A waiter is also told the queue's stamp, the number before
-- its own, and the time until another turn expires.
local TO_HOLDER, TO_WAITER = '<c1dI4', '<c1dI4ddd'
