-- How locks are stored.
--
-- A lock in use is one string, its queue: a header, then the front, which is the turns that hold
-- the lock and the first that wait. So a short queue costs one read and one write, and a batch does
-- those for all its locks at once. Three more keys are shared by all locks, or on a Cluster by one:
--
--   floor  the highest number of any queue that was deleted lately
--   order  the turns that overflow a queue: a sorted set of queue key, number and id
--   turns  the same turns: a hash by queue key and id. With 'note' after those, a turn's note.
--
-- A turn ends in a profile of 40 bytes. That is all text if the turn is exclusive and has no note,
-- as every turn of 0.1.0 is. 0.1.0 reads any profile as text, so it takes every turn to be
-- exclusive, which is safe.
--
-- KEYS: order, turns, floor, and the queues.
-- luacheck: ignore 211

local ORDER, TURNS, FLOOR = 1, 2, 3
local FORMAT = 1 -- a queue's first byte
local HEADER, HEADER_SIZE = '<BddI4', 21 -- format, last number, stamp, turns in the overflow
local TURN, TURN_SIZE = '<c16ddI4Bc16c16c40', 109 -- the fields of `decode` in decode.lua
local WAITING, CLAIMED, BROKEN = 0, 1, 2 -- a turn's states
local EVERYTHING = 10240 -- the weight and capacity of an exclusive turn
-- The last byte of a profile that is not all text. A leader's value is in its note.
local WITH_VALUE, WITHOUT_NOTE, WITH_NOTE = 253, 254, 255
local NOBODY = '\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0'

local time = redis.call('TIME')
local now = time[1] * 1000000 + time[2] -- microseconds, like every time here
