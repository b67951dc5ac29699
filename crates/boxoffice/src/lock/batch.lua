-- Runs a batch of steps on any number of locks. This part reads the queues, writes them back, and
-- takes the two steps that meet no other turn: joining a free lock, and leaving it alone. Only if
-- steps remain does the script go on, to queue.lua, edit.lua and steps.lua.
--
-- ARGV: the steps, packed; this process's name; the prefix of inbox channels; a random number;
--       and whether the call was resent.
-- Returns one packed answer for each step.
-- luacheck: ignore 211, read globals FLOOR FORMAT HEADER HEADER_SIZE TURN_SIZE CLAIMED now

local STEP, STEP_SIZE = '<c1Hc16c16dI4', 47 -- verb, lock, turn id, attempt, number, lease
local ANSWER = '<c1ddddI4' -- verdict, number, stamp, previous number, time to an expiry, lease
local ONE_TURN = HEADER_SIZE + TURN_SIZE
local NOBODY = '\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0'
local DONE = struct.pack(ANSWER, 'D', 0, 0, 0, 0, 0)
-- How far the clock may step back, or a successor's be behind, without a number being repeated.
local SKEW_MILLIS = 10000

local steps, owner, resent = ARGV[1], ARGV[2], ARGV[5] == '1'
local pack, unpack_bytes = struct.pack, struct.unpack

-- A lock's index is its place here: the floor comes first. A queue that does not exist is false.
local queues = redis.call('MGET', unpack(KEYS, FLOOR))
local floor = tonumber(queues[1]) or 0
local changed, answers = {}, {}

-- A queue has no TTL, so that it is never evicted.
local function write_back()
  local kept, kept_size, emptied, emptied_size = {}, 0, {}, 0
  for index in pairs(changed) do
    local key, queue = KEYS[FLOOR - 1 + index], queues[index]
    if queue then
      kept[kept_size + 1], kept[kept_size + 2], kept_size = key, queue, kept_size + 2
    else
      emptied[emptied_size + 1], emptied_size = key, emptied_size + 1
    end
  end
  if emptied_size > 0 then
    local ahead = floor > now and math.ceil((floor - now) / 1000) or 0
    redis.call('DEL', unpack(emptied))
    redis.call('SET', KEYS[FLOOR], floor, 'PX', ahead + SKEW_MILLIS)
  end
  if kept_size > 0 then
    redis.call('MSET', unpack(kept))
  end
  return table.concat(answers)
end

local contended -- the locks that are left to steps.lua, as a set
do
  -- Locks that are joined together get the same number, so they share most of their bytes.
  local fresh_number, fresh_lease, header, times, tail, granted
  for count = 1, #steps / STEP_SIZE do
    local verb, index, id, attempt, number, lease =
      unpack_bytes(STEP, steps, (count - 1) * STEP_SIZE + 1)
    local queue = queues[index]
    local may_go_now, answer = not (contended and contended[index]), false
    if may_go_now and not queue and (verb == 'J' or verb == 'T') and not resent then
      number = floor < now and now or floor + 1
      if number ~= fresh_number or lease ~= fresh_lease then
        fresh_number, fresh_lease = number, lease
        header = pack(HEADER, FORMAT, number, 0, 0)
        times = pack('<ddI4B', number, now + lease * 1000, lease, CLAIMED)
        tail, granted = NOBODY .. owner, pack(ANSWER, 'H', number, 0, 0, 0, lease)
      end
      queues[index], answer = header .. id .. times .. attempt .. tail, granted
    elseif may_go_now and verb == 'L' and number == 0 and queue and #queue == ONE_TURN then
      local format, last, _, overflow, head = unpack_bytes('<BddI4c16', queue)
      if format == FORMAT and overflow == 0 and head == id then
        queues[index], answer = false, DONE
        floor = last > floor and last or floor
      end
    end
    answers[count] = answer
    if answer then
      changed[index] = true
    else
      contended = contended or {}
      contended[index] = true
    end
  end
end
if not contended then
  return write_back()
end
