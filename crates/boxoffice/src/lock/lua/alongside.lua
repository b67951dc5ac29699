-- Takes, renews and gives up the key of another library's lock, as that library would. It follows
-- step.lua. The key is a queue with room for one turn, so every join is a try.
--
-- KEYS: the key.
-- Its own ARGV: whether the key is a hash; the message that wakes waiters; and their channels.
-- luacheck: read globals STEP DETAILS TO_HOLDER HOLDS BUSY GONE DONE

local key, is_hash, message = KEYS[1], ARGV[3] == '1', ARGV[4]

local function is_held_by(token)
  if is_hash then
    return redis.call('HEXISTS', key, token) == 1
  end
  return redis.call('GET', key) == token
end

local function take(token)
  if not is_hash then
    return redis.call('SET', key, token, 'NX')
  end
  return redis.call('EXISTS', key) == 0 and redis.call('HSET', key, token, 1)
end

local function give_up()
  redis.call('DEL', key)
  for index = 5, #ARGV - 1 do
    redis.pcall('PUBLISH', ARGV[index], message)
    -- Redisson listens this way on a Cluster of Redis 7 or later.
    redis.pcall('SPUBLISH', ARGV[index], message)
  end
end

local function answer(verb, id, lease)
  local token = string.format('boxoffice:%08x%08x%08x%08x', struct.unpack('>I4I4I4I4', id))
  local is_held = is_held_by(token)
  if verb == 'L' and is_held then
    give_up()
  end
  if verb ~= 'T' and verb ~= 'R' then
    return DONE
  elseif not is_held and (verb == 'R' or not take(token)) then
    return verb == 'R' and GONE or BUSY
  end
  local time = redis.call('TIME')
  redis.call('PEXPIREAT', key, time[1] * 1000 + math.ceil(time[2] / 1000) + lease)
  return struct.pack(TO_HOLDER, HOLDS, 1, lease)
end

local answers, at, lease = {}, 1, nil
while at <= #ARGV[1] do
  local verb, id, has_details, _
  verb, _, id, has_details, at = struct.unpack(STEP, ARGV[1], at)
  if has_details == 1 then
    _, lease, _, _, _, at = struct.unpack(DETAILS, ARGV[1], at)
  end
  answers[#answers + 1] = answer(verb, id, lease)
end
return table.concat(answers)
