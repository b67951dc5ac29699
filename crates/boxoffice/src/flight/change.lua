-- Every change to a flight. Each is safe to repeat. Follows state.lua.
--
-- KEYS     for each change, the flight's state, the set of inboxes that watch it, and for a remote
--          caller, its claim
-- ARGV[1]  the caller's inbox
-- ARGV[2]  and on, six for each change: its name, the caller's id, a generation, the times that
--          its function lists (packed as doubles), a value or message, and '1' for a remote caller
-- Returns  the time, and for each change { ruling, generation, time, message }
--
-- luacheck: read globals NUMBERS OUTDATED STAND_BACK HORIZON now load
-- luacheck: read globals is_fresh is_owed is_led is_due

local MAX_ATTEMPTS = 3
-- A larger value is not pushed, because Redis drops a subscriber whose buffer fills.
local MAX_PUSHED_BYTES = 64 * 1024
-- How long an idle state or claim stays. The next generation comes from the clock, so this must
-- exceed the skew between servers.
local LINGER = 60e6

-- Goes before the id of a leader whose load is outdated. No id has this byte. It also keeps a node
-- of version 0.1, which knows no outdated loads, from publishing that one as fresh.
local OUTDATED_MARK = '\255'

local DONE, REFUSED, READY, LEAD, WAIT, FAILED = 0, 1, 2, 3, 4, 5
local DONE_OUTDATED, DONE_REFRESH = 6, 7

local fields = { unpack(NUMBERS) }
for _, number in ipairs({
  'lease',
  'attempt_ends_at',
  'gap_ends_at',
  'attempts', -- since the last value, invalidation or surrender
  'gave_up', -- the generation of the attempt after which the waiters were given its error
  'was_voided', -- 1 from when a load is voided until there is a fresh value or an error
  'spared', -- the generation of the latest attempt that began while that was so
}) do
  fields[#fields + 1] = number
end
local numbers = #fields
for _, text in ipairs({ 'leader', 'publisher', 'invalidator', 'error' }) do
  fields[#fields + 1] = text
end

-- In milliseconds, as Redis takes it.
local function expiry(busy_until)
  return math.ceil((busy_until + LINGER) / 1000)
end

local function keep(flight, key)
  local busy_until = math.max(now, flight.expires_at, flight.lease_ends_at, flight.gap_ends_at)
  -- The latest generation is ahead of a clock that has been set back, and the next must exceed it.
  redis.call('PEXPIREAT', key, expiry(math.max(busy_until, flight.issued)))
end

local function save(flight)
  -- Formatting numbers is slow, so only changes are written, and one field so that the key exists.
  local words, count, stored = {}, 0, flight.stored
  for index = 1, #fields do
    local field = fields[index]
    local value = flight[field]
    if value ~= stored[index] or index == 1 then
      words[count + 1], words[count + 2], count, stored[index] = field, value, count + 2, value
    end
  end
  redis.call('HSET', flight.key, unpack(words))
  keep(flight, flight.key)
end

local function watch(flight)
  if redis.call('SADD', flight.watchers, ARGV[1]) == 1 then
    keep(flight, flight.watchers)
  end
end

-- Tells the watchers to ask again, or gives them `news`: a generation, its expiry and life, and its
-- value. Those who still care will watch again.
local function wake(flight, news)
  local message = 'F' .. struct.pack('<H', #flight.key) .. flight.key .. (news or '')
  for _, inbox in ipairs(redis.call('SMEMBERS', flight.watchers)) do
    -- A push is only a hint, so an ACL that forbids it must not fail what has been written.
    redis.pcall('PUBLISH', inbox, message)
  end
  redis.call('DEL', flight.watchers)
end

local function is_leader(flight, id)
  return flight.leader == id or flight.leader == OUTDATED_MARK .. id
end

local function is_outdated(flight)
  return flight.leader:sub(1, 1) == OUTDATED_MARK
end

local function is_attempt(flight, id, generation)
  return flight.lease_ends_at > 0 and flight.issued == generation and is_leader(flight, id)
end

local function extend_lease(flight)
  local ends_at = math.min(now + flight.lease, flight.attempt_ends_at)
  flight.lease_ends_at = math.max(flight.lease_ends_at, ends_at)
  save(flight)
  keep(flight, flight.watchers)
  return { LEAD, flight.issued, flight.lease_ends_at, '' }
end

local function record_failure(flight, message, is_permanent)
  flight.lease_ends_at, flight.failed_at = 0, now
  if is_permanent or flight.attempts >= MAX_ATTEMPTS then
    flight.attempts, flight.gave_up, flight.error = 0, flight.issued, message
    flight.was_voided = 0
  end
  save(flight)
  wake(flight)
end

local function has_given_up(flight, since)
  return since > 0 and flight.gave_up >= since
end

local function ruling(code)
  return { code, 0, 0, '' }
end

local changes = {}

-- `since` is the first generation that the caller waited for, or 0 if it has just come.
function changes.claim(flight, id, since, times)
  local lease, attempt_time, min_gap, refresh_ahead = struct.unpack('<dddd', times)
  if flight.started_at > HORIZON or flight.lease_ends_at - flight.lease > HORIZON then
    -- The clock has been set back. The lead ends, and the gap counts from now.
    flight.started_at, flight.lease_ends_at, flight.gap_ends_at = now, 0, now + min_gap
    save(flight)
  elseif flight.lease_ends_at > 0 and not is_led(flight) then
    local overran = flight.lease_ends_at == flight.attempt_ends_at
    record_failure(flight, overran and 'the leader ran out of time' or 'the leader went silent')
  end

  local was_leader = is_leader(flight, id)
  if was_leader and is_led(flight) then
    watch(flight)
    return extend_lease(flight)
  elseif is_fresh(flight) then
    if not is_due(flight, refresh_ahead, min_gap) then
      return { READY, since, 0, '' }
    end
  elseif is_owed(flight, since) then
    return { READY, since, 0, '' }
  elseif has_given_up(flight, was_leader and since == 0 and flight.issued or since) then
    return { FAILED, 0, 0, flight.error }
  elseif is_led(flight) then
    watch(flight)
    return { WAIT, flight.issued, flight.lease_ends_at, '' }
  end

  local earliest = min_gap > 0 and flight.started_at + min_gap or 0
  if was_leader then
    earliest = math.max(earliest, flight.failed_at + STAND_BACK)
  end
  if earliest > now then
    watch(flight)
    return { WAIT, flight.issued + 1, earliest, '' }
  end

  flight.issued, flight.leader = math.max(flight.issued + 1, now), id
  flight.started_at, flight.gap_ends_at, flight.failed_at = now, now + min_gap, 0
  flight.lease, flight.attempt_ends_at = lease, now + attempt_time
  flight.spared = flight.was_voided > 0 and flight.issued or 0
  -- Nobody waits for a refresh, so it uses up nobody's attempts.
  flight.attempts = is_fresh(flight) and 0 or flight.attempts + 1
  watch(flight)
  return extend_lease(flight)
end

function changes.renew(flight, id, generation)
  if is_attempt(flight, id, generation) and is_led(flight) then
    watch(flight)
    return extend_lease(flight)
  end
  return ruling(REFUSED)
end

function changes.publish(flight, id, generation, times, value)
  if flight.published == generation and flight.publisher == id then
    save(flight) -- So that waiting for the replicas covers the first copy.
    return ruling(flight.expires_at == OUTDATED and DONE_OUTDATED or DONE)
  elseif not (is_attempt(flight, id, generation) and is_led(flight)) then
    return ruling(REFUSED)
  end

  local life = struct.unpack('<d', times)
  flight.published, flight.publisher = generation, id
  flight.published_at, flight.lease_ends_at, flight.attempts = now, 0, 0
  redis.call('HSET', flight.key, 'value', value)
  if is_outdated(flight) then
    flight.expires_at = OUTDATED
    save(flight)
    wake(flight)
    return ruling(DONE_OUTDATED)
  end

  flight.expires_at, flight.was_voided = now + life, 0
  save(flight)
  local is_small = #value <= MAX_PUSHED_BYTES
  wake(flight, is_small and struct.pack('<ddd', generation, flight.expires_at, life) .. value)
  return ruling(DONE)
end

local function fail(flight, id, generation, message, is_permanent)
  if is_attempt(flight, id, generation) then
    record_failure(flight, message, is_permanent)
  elseif not (flight.issued == generation and is_leader(flight, id) and flight.failed_at > 0) then
    return ruling(REFUSED)
  end
  return ruling(is_fresh(flight) and DONE_REFRESH or DONE)
end

function changes.fail(flight, id, generation, _, message)
  return fail(flight, id, generation, message, false)
end

function changes.fail_permanently(flight, id, generation, _, message)
  return fail(flight, id, generation, message, true)
end

-- Shows that a change could be made now.
function changes.probe(flight)
  save(flight)
  return ruling(DONE)
end

-- `generation` is the value's, or 0 for whatever there is.
function changes.invalidate(flight, id, generation)
  local has_effect
  if generation > 0 then
    has_effect = flight.published == generation and flight.expires_at > 0
  else
    has_effect = is_fresh(flight) or is_led(flight)
  end
  local is_repeat = flight.invalidator == id
  if is_repeat or not has_effect then
    -- Waiting for the replicas to have this write shows that no other primary has a value.
    save(flight)
    return ruling(is_repeat and DONE or REFUSED)
  end

  flight.invalidator = id
  if is_led(flight) and flight.spared == flight.issued then
    -- This load took the place of a voided one. If it were voided too, a source that keeps changing
    -- would starve every caller. So it runs on, for those who came before it began.
    flight.leader = is_outdated(flight) and flight.leader or OUTDATED_MARK .. flight.leader
    save(flight)
    return ruling(DONE)
  end

  -- A running load may have read its source before the change that this call is about.
  if is_led(flight) then
    flight.was_voided = 1
  end
  flight.expires_at, flight.lease_ends_at, flight.attempts = 0, 0, 0
  save(flight)
  redis.call('HDEL', flight.key, 'value')
  wake(flight)
  return ruling(DONE)
end

-- A remote caller waits over several requests, and no process remembers it between them. So its
-- claim keeps `since`, or it would miss an ending that came meanwhile, and start afresh.
local function change_remotely(claim, name, flight, id, generation, times, text)
  local since = tonumber(redis.call('GET', claim))
  local answer = changes[name](flight, id, name == 'claim' and since or generation, times, text)
  local code, awaited, ends_at = unpack(answer)
  if code == WAIT or code == LEAD then
    redis.call('SET', claim, since or awaited, 'PXAT', expiry(ends_at))
  end
  return answer
end

local answers, key = {}, 1
for index = 1, (#ARGV - 2) / 6 do
  local flight, stored = load(KEYS[key], fields, numbers)
  flight.key, flight.watchers, flight.stored = KEYS[key], KEYS[key + 1], stored
  local name, id, generation, times, text, is_remote = unpack(ARGV, 6 * index - 4, 6 * index + 1)
  generation = tonumber(generation)
  if is_remote == '1' then
    answers[index] = change_remotely(KEYS[key + 2], name, flight, id, generation, times, text)
    key = key + 3
  else
    answers[index] = changes[name](flight, id, generation, times, text)
    key = key + 2
  end
end
return { now, answers }
