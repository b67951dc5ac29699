-- The steps besides a first join and a leave: renewals, those of remote callers, and an operator's.
-- luacheck: read globals TURNS TURN_SIZE WAITING CLAIMED BROKEN NOBODY now is_resent GONE DONE
-- luacheck: read globals SWEPT PARTLY_SWEPT OTHER_MODE read_profile decode encode advance
-- luacheck: read globals change_turns expiries_left find remove set_note standing, globals Rare

local function holds(lock, at)
  return at and at <= lock.held
end

-- The turn of the step's id and number, its `at`, and the bytes that it is in. Number 0 is any.
local function turn_of(lock, step)
  local bytes, at = find(lock, step.id)
  local turn = bytes and decode(bytes, at or 1)
  if turn and (step.number == 0 or step.number == turn.number) then
    return turn, at, bytes
  end
end

local function update(lock, turn, at)
  if at then
    lock.front = lock.front:sub(1, at - 1) .. encode(turn) .. lock.front:sub(at + TURN_SIZE)
  else
    redis.call('HSET', KEYS[TURNS], lock.key .. turn.id, encode(turn))
  end
end

-- Once two requests have been told of a grant, neither can withdraw it.
local function take_grant(turn, recipient)
  if turn.state == WAITING then
    turn.state, turn.recipient, turn.second = CLAIMED, recipient, NOBODY
  elseif recipient ~= turn.recipient then
    turn.second = recipient
  end
end

local function prolong(lock, turn, at)
  turn.deadline = math.max(turn.deadline, now + turn.lease * 1000)
  update(lock, turn, at)
  return standing(lock, at, turn.number, turn.lease, 0)
end

function Rare.rejoin(lock, step)
  local turn, at = turn_of(lock, step)
  local weight, capacity = read_profile(turn.profile)
  local asked_weight, asked_capacity = read_profile(step.profile)
  if turn.state == BROKEN then
    return GONE
  elseif weight ~= asked_weight or capacity ~= asked_capacity then
    return OTHER_MODE
  elseif holds(lock, at) then
    take_grant(turn, step.recipient)
  elseif step.recipient ~= turn.recipient then
    -- A request waits for a third of a lease at most, so an older one has been answered.
    local may_still_wait = turn.deadline - now > turn.lease * 2000 / 3
    turn.recipient, turn.second = step.recipient, may_still_wait and turn.recipient or NOBODY
  end
  turn.lease = math.max(turn.lease, step.lease)
  return prolong(lock, turn, at)
end

-- Prolongs the turn. It may bring the profile of the caller who holds the lock by now.
local function renew(lock, step)
  local turn, at = turn_of(lock, step)
  if not turn or turn.state == BROKEN then
    return GONE
  elseif step.profile ~= '' then
    if step.note ~= '' or select(3, read_profile(turn.profile)) then
      set_note(lock, step.id, step.note ~= '' and step.note)
    end
    turn.profile = step.profile
  end
  return prolong(lock, turn, at)
end

-- Takes the grant for a remote caller, if it is due. Only that caller can prolong the turn.
local function claim(lock, step)
  local turn, at = turn_of(lock, step)
  if not turn or turn.state == BROKEN then
    return GONE
  elseif holds(lock, at) then
    take_grant(turn, step.recipient)
    update(lock, turn, at)
  end
  return standing(lock, at, turn.number, turn.lease, 0)
end

-- Ends one request for a remote turn. A withdrawal takes the turn too, if no other request knows
-- of it. An interruption keeps it for the caller's next request.
local function withdraw(lock, step)
  local turn, at, bytes = turn_of(lock, step)
  if not turn then
    return DONE
  end
  local is_first, is_second = turn.recipient == step.recipient, turn.second == step.recipient
  local is_alone = is_first and turn.second == NOBODY
  if is_alone and step.verb == 'W' then
    -- The caller may yet claim this turn on a new primary.
    Rare.restamp(lock)
    remove(lock, step.id, bytes, at)
    advance(lock)
  elseif is_alone and turn.state ~= BROKEN then
    turn.state, turn.recipient = WAITING, NOBODY
    update(lock, turn, at)
  elseif turn.state == WAITING and (is_first or is_second) then
    turn.recipient, turn.second = is_second and turn.recipient or turn.second, NOBODY
    update(lock, turn, at)
    lock.told = math.min(lock.told, (at or math.huge) - 1)
  end
  return DONE
end

-- Opening the queue has expired what it could. The answer says how many turns that was.
local function sweep(lock)
  local letter = expiries_left == 0 and PARTLY_SWEPT or SWEPT
  return letter .. struct.pack('<I4', lock.expired or 0)
end

-- Breaks the holder of this number, or all of them. They stay until they leave or expire, so
-- exclusion holds even if their owners never hear.
local function break_holders(lock, step)
  if is_resent and step.number == 0 then
    -- It might hit the next holder.
    return sweep(lock)
  end
  local answer = GONE
  change_turns(lock, lock.held, function(turn, at)
    if step.number == 0 or step.number == turn.number then
      turn.state, lock.told, answer = BROKEN, math.min(lock.told, at - 1), DONE
    end
  end)
  return answer
end

Rare.steps = { R = renew, C = claim, W = withdraw, I = withdraw, B = break_holders, S = sweep }
