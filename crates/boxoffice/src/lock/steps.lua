-- The steps that batch.lua has left: those on locks with more than one turn, and all rarer ones.
-- luacheck: read globals FLOOR FORMAT HEADER TURN TURN_SIZE WAITING CLAIMED BROKEN now
-- luacheck: read globals STEP STEP_SIZE ANSWER NOBODY DONE steps owner resent contended write_back
-- luacheck: read globals append deadline_at decode find open remove update
-- luacheck: globals answers changed floor queues

local MAX_OVERFLOW = 250000

-- A stamp marks each removal that the turn's owner did not ask for. It differs from any that
-- another primary could write, which a counter would not.
local fresh_stamp = ARGV[4] + now
-- Expiring a long queue is spread over several calls.
local overflow_expiries_left = 1000

local function verdict(letter, number)
  return struct.pack(ANSWER, letter, number or 0, 0, 0, 0, 0)
end

local function standing(lock, at, number, previous, lease)
  if at == 1 then
    lock.must_push = false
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

local function push(head, stamp)
  local inbox = ARGV[3] .. string.format('%08x%08x', struct.unpack('>I4I4', head.attempt))
  -- Number 0 matches no turn, so it makes the owner ask.
  local number = head.state == BROKEN and 0 or head.number
  -- The steps have been taken, whether or not this user may publish.
  redis.pcall('PUBLISH', inbox, 'L' .. head.attempt .. struct.pack('<dd', stamp, number))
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
    remove(lock, nil, at)
    return DONE
  end
  local turn
  turn, at = find(lock, id)
  if turn and (number == 0 or number == turn.number) then
    remove(lock, turn, at)
  end
  return DONE
end

local function withdraw(lock, id, attempt, keeps_place)
  local turn, at = find(lock, id)
  if not turn then
    return DONE
  end
  if turn.attempt == attempt and turn.rival == NOBODY and not keeps_place then
    remove(lock, turn, at)
    -- The caller may yet claim this turn on a new primary.
    lock.stamp = fresh_stamp
  elseif turn.state == WAITING and (turn.attempt == attempt or turn.rival == attempt) then
    turn.attempt, turn.rival = turn.attempt == attempt and turn.rival or turn.attempt, NOBODY
    update(lock, turn, at)
    lock.must_push = lock.must_push or at == 1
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

local function take(lock, verb, id, attempt, number, lease)
  local expired = expire(lock)
  if verb == 'J' or verb == 'T' then
    return join(lock, id, attempt, lease, verb == 'T')
  elseif verb == 'L' then
    return leave(lock, id, number)
  elseif verb == 'R' or verb == 'C' then
    return revisit(lock, id, number, verb == 'C' and attempt)
  elseif verb == 'W' or verb == 'I' then
    return withdraw(lock, id, attempt, verb == 'I')
  elseif verb == 'B' and not resent then
    return break_head(lock)
  end
  -- A sweep only expires. So does a resent break, which might hit the next holder.
  local is_unfinished = lock.front ~= '' and deadline_at(lock, 1) <= now
  return verdict(is_unfinished and 'U' or 'S', expired)
end

local locks = {}
for index in pairs(contended) do
  locks[index] = open(KEYS[FLOOR - 1 + index], queues[index], floor)
end
for count = 1, #answers do
  if not answers[count] then
    local verb, index, id, attempt, number, lease =
      struct.unpack(STEP, steps, (count - 1) * STEP_SIZE + 1)
    local lock = locks[index]
    answers[count] = lock and take(lock, verb, id, attempt, number, lease) or verdict('V')
  end
end
for index, lock in pairs(locks) do
  -- A leave may have brought a dead turn to the head.
  expire(lock)
  if lock.changed and lock.front == '' then
    queues[index], changed[index], floor = false, true, math.max(floor, lock.last)
  elseif lock.changed then
    local header = struct.pack(HEADER, FORMAT, lock.last, lock.stamp, lock.overflow)
    queues[index], changed[index] = header .. lock.front, true
  end
end

-- Nobody is told before the write has succeeded.
local reply = write_back()
for _, lock in pairs(locks) do
  if lock.must_push then
    push(decode(lock.front, 1), lock.stamp)
  end
end
return reply
