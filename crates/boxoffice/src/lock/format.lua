-- How locks are stored. Every lock script starts with this file.
--
-- A lock in use is one string, its queue: a header, then the first turns. So a short queue costs
-- one read and one write, and a batch does those for all its locks at once. Three more keys are
-- shared by all locks, or on a Cluster by one:
--
--   floor  the highest number of any queue that was deleted lately
--   order  the turns that overflow a queue: a sorted set of queue key, number and id
--   turns  the same turns: a hash by queue key and id
--
-- KEYS: order, turns, floor, and the queues.
-- luacheck: ignore 211

local ORDER, TURNS, FLOOR = 1, 2, 3
local FORMAT = 1
local HEADER, HEADER_SIZE = '<BddI4', 21 -- format, last number, stamp, turns in the overflow
local TURN, TURN_SIZE = '<c16ddI4Bc16c16c40', 109 -- the fields of `decode` in queue.lua
local WAITING, CLAIMED, BROKEN = 0, 1, 2 -- a turn's states

local time = redis.call('TIME')
local now = time[1] * 1000000 + time[2] -- microseconds, like every time here
