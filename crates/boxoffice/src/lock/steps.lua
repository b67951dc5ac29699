-- Runs a batch of steps on any number of locks. It follows queue.lua and edit.lua.
--
-- ARGV: the steps, packed; the prefix of inbox channels; this process's name; a random number;
--       and whether the call was resent.
-- Returns one packed answer for each step.
-- luacheck: read globals LOCKS TURN TURN_SIZE now
-- luacheck: read globals append deadline_at decode find open remove save update

local STEP, STEP_SIZE = '<c1Hc16c16dI4', 47 -- verb, lock, turn id, attempt, number, lease
local ANSWER = '<c1ddddI4' -- verdict, number, stamp, previous number, time to an expiry, lease
local NOBODY = string.rep('\0', 16)
local WAITING, CLAIMED, BROKEN = 0, 1, 2
local MAX_OVERFLOW = 250000

local steps, inboxes, owner, resent = ARGV[1], ARGV[2], ARGV[3], ARGV[5] == '1'
-- A stamp marks each removal that the turn's owner did not ask for. It differs from any that
-- another primary could write, which a counter would not.
local fresh_stamp = ARGV[4] + now
-- Expiring a long queue is spread over several calls.
local overflow_expiries_left = 1000

local function verdict(letter, number)
  return struct.pack(ANSWER, letter, number or 0, 0, 0, 0, 0)
end
local DONE = verdict('D')

local function standing(lock, at, number, previous, lease)
  if at == 1 then
    lock.must_push = nil
    return struct.pack(ANSWER, 'H', number, lock.stamp, previous, 0, lease)
  end
  -- Any turn ahead may die with a shorter lease than the head's, and then nobody pushes.
  local first_expiry = deadline_at(lock, 1)
  for ahead = 1 + TURN_SIZE, (at or #lock.front) - 1, TURN_SIZE do
    local deadline = deadline_at(lock, ahead)
    if deadline > now and deadline < first_expiry then
      first_expiry = deadline
    end
  end
  return struct.pack(ANSWER, 'Q', number, lock.stamp, previous, first_expiry - now, lease)
end

local function push(attempt, stamp, number)
  local inbox = inboxes .. string.format('%08x%08x', struct.unpack('>I4I4', attempt))
  redis.call('PUBLISH', inbox, 'L' .. attempt .. struct.pack('<dd', stamp, number))
end

-- Returns how many turns it removed.
local function expire(lock)
  local count = 0
  while lock.front ~= '' and deadline_at(lock, 1) <= now do
    if lock.overflow > 0 then
      if overflow_expiries_left == 0 then
        break
      end
      overflow_expiries_left = overflow_expiries_left - 1
    end
    remove(lock, nil, 1)
    lock.stamp = fresh_stamp
    count = count + 1
  end
  return count
end

-- Once two requests have been told of a grant, neither can withdraw it.
local function claim(turn, attempt)
  if turn.state == WAITING then
    turn.state, turn.attempt, turn.rival = CLAIMED, attempt, NOBODY
  elseif attempt ~= turn.attempt then
    turn.rival = attempt
  end
end

local function prolong(turn)
  turn.deadline = math.max(turn.deadline, now + turn.lease * 1000)
end

local function rejoin(lock, turn, at, attempt, lease)
  if turn.state == BROKEN then
    return verdict('G')
  elseif at == 1 then
    claim(turn, attempt)
  elseif attempt ~= turn.attempt then
    -- A request waits for a third of a lease at most, so an older one has been answered.
    local may_still_wait = turn.deadline - now > turn.lease * 2000 / 3
    turn.attempt, turn.rival = attempt, may_still_wait and turn.attempt or NOBODY
  end
  turn.lease = lease
  prolong(turn)
  update(lock, turn, at)
  return standing(lock, at, turn.number, 0, lease)
end

local function join(lock, id, attempt, lease, only_if_free)
  if resent then
    -- The first copy may have joined on a deposed primary, even under the same number, and that
    -- primary's push must not match.
    lock.stamp, lock.changed = fresh_stamp, true
  end
  local is_free = lock.front == ''
  if not is_free then
    local turn, at = find(lock, id)
    if turn then
      return rejoin(lock, turn, at, attempt, lease)
    elseif only_if_free then
      return verdict('B')
    elseif lock.overflow >= MAX_OVERFLOW then
      return verdict('F')
    end
  end
  local previous = lock.last
  local number = previous < now and now or previous + 1
  local state = is_free and CLAIMED or WAITING
  local at = append(lock, id, number,
    struct.pack(TURN, id, number, now + lease * 1000, lease, state, attempt, NOBODY, owner))
  return standing(lock, at, number, previous, lease)
end

-- A renewal prolongs the turn. A claim, which a node makes for a remote caller, does not.
local function revisit(lock, id, number, claimant)
  local turn, at = find(lock, id)
  if not turn or turn.number ~= number or turn.state == BROKEN then
    return verdict('G')
  end
  if not claimant then
    prolong(turn)
  elseif at == 1 then
    claim(turn, claimant)
  end
  update(lock, turn, at)
  return standing(lock, at, number, 0, turn.lease)
end

-- Number 0 stands for any.
local function leave(lock, id, number)
  local at = number == 0 and lock.front:find(id, 1, true)
  if at then
    remove(lock, id, at)
    return DONE
  end
  local turn
  turn, at = find(lock, id)
  if turn and (number == 0 or number == turn.number) then
    remove(lock, id, at)
  end
  return DONE
end

local function withdraw(lock, id, attempt, keeps_place)
  local turn, at = find(lock, id)
  if not turn then
    return DONE
  end
  if turn.attempt == attempt and turn.rival == NOBODY and not keeps_place then
    remove(lock, id, at)
    -- The caller may yet claim this turn on a new primary.
    lock.stamp = fresh_stamp
  elseif turn.state == WAITING and (turn.attempt == attempt or turn.rival == attempt) then
    turn.attempt, turn.rival = turn.attempt == attempt and turn.rival or turn.attempt, NOBODY
    update(lock, turn, at)
    lock.must_push = lock.must_push or at == 1 or nil
  end
  return DONE
end

-- The turn stays until it leaves or expires, so exclusion holds even if its owner never hears.
local function break_head(lock)
  if lock.front == '' then
    return verdict('G')
  end
  local head = decode(lock.front, 1)
  head.state = BROKEN
  update(lock, head, 1)
  lock.must_push = true
  return DONE
end

local locks = redis.call('MGET', unpack(KEYS, 1, LOCKS))
for index = 1, LOCKS do
  locks[index] = open(index, locks[index]) or false
end

local answers = {}
for count = 1, #steps / STEP_SIZE do
  local verb, index, id, attempt, number, lease =
    struct.unpack(STEP, steps, (count - 1) * STEP_SIZE + 1)
  local lock = locks[index]
  local expired = lock and expire(lock)
  local answer
  if not lock then
    answer = verdict('V')
  elseif verb == 'J' or verb == 'T' then
    answer = join(lock, id, attempt, lease, verb == 'T')
  elseif verb == 'L' then
    answer = leave(lock, id, number)
  elseif verb == 'R' or verb == 'C' then
    answer = revisit(lock, id, number, verb == 'C' and attempt)
  elseif verb == 'W' or verb == 'I' then
    answer = withdraw(lock, id, attempt, verb == 'I')
  elseif verb == 'B' and not resent then
    answer = break_head(lock)
  else
    -- A sweep only expires. A resent break might hit the next holder.
    answer = verdict('S', expired)
  end
  answers[count] = answer
end

for index = 1, LOCKS do
  local lock = locks[index]
  if lock and lock.changed then
    save(lock)
    if lock.must_push then
      local head = decode(lock.front, 1)
      -- Number 0 matches no turn, so it makes the owner ask.
      push(head.attempt, lock.stamp, head.state == BROKEN and 0 or head.number)
    end
  end
end
return table.concat(answers)
