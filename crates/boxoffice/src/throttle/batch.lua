-- The frame of every throttle script: reads all keys at once, lets a rule decide each run in
-- memory, and only then writes. A run is the same request from several callers for one name.
--
-- KEYS        each throttle's state and each id's receipt, in any order, none twice
-- ARGV[1]     a negative number that names this call, as a double; then the runs, packed as RUN
-- ARGV[2..]   each distinct request, packed as TERMS and then the rule's own numbers
-- ARGV[last]  "1" if an earlier copy of this call may have run
-- Returns     the time, then one ANSWER for each run, in one string
--
-- Times are in microseconds.
--
-- luacheck: ignore 211/answer_runs

-- Indexes of the state and the receipt (or 0) in KEYS, and of the terms in ARGV; how many callers
local RUN = '<HHHH'
-- Action; how much is asked for; how long an id is remembered (0 for as long as the state)
local TERMS = '<ddd'
-- Verdict; how many callers were granted; the two numbers from which they were served
local ANSWER = '<BHdd'
-- When the id is forgotten; what it was granted, or the name of the call that refused it; the two
-- numbers of its answer
local RECEIPT = '<dddd'

local LOOK, RESET = 1, 2 -- Action 0 takes.
local DECIDED, REPLAYED, CONFLICT, UNKNOWN, FOREIGN = 0, 1, 2, 3, 4
local NEVER = 0
-- How long a copy of a call can still be on its way
local MAX_DELAY = 600e6

local pack, read, size = struct.pack, struct.unpack, struct.size
local RECEIPT_SIZE = size(RECEIPT)

local clock = redis.call('TIME')
local now = clock[1] * 1e6 + clock[2]
local call, first_run = read('<d', ARGV[1])
local resent = ARGV[#ARGV] == '1'

-- Both by index in KEYS. A key is written if it has an expiry, and deleted if its value is false.
local values, expiries = redis.call('MGET', unpack(KEYS)), {}

local function write()
  local lasting, count, stamps = {}, 0, {}
  for index = 1, #KEYS do
    local expiry, value = expiries[index], values[index]
    if expiry and not value then
      redis.call('DEL', KEYS[index])
    elseif expiry == NEVER then
      lasting[count + 1], lasting[count + 2], count = KEYS[index], value, count + 2
    elseif expiry then
      -- Expiry only tidies up, so it may be late. Whole seconds save formatting a number per key.
      local second = expiry - expiry % 1e6 + 1e6
      stamps[second] = stamps[second] or string.format('%.0f', second / 1000)
      redis.call('SET', KEYS[index], value, 'PXAT', stamps[second])
    end
  end
  if count > 0 then
    redis.call('MSET', unpack(lasting))
  end
end

-- The answer to an id that has been granted already, or refused by another copy of this call.
local function replay(receipt, asked)
  local kept = values[receipt]
  if not kept then
    return nil
  elseif #kept ~= RECEIPT_SIZE then
    return pack(ANSWER, FOREIGN, 0, 0, 0)
  end
  local forgotten_at, first_asked, first, second = read(RECEIPT, kept)
  if forgotten_at <= now or first_asked < 0 and first_asked ~= call then
    return nil
  end
  -- Written again, so that waiting for the replicas covers the first write too.
  expiries[receipt] = forgotten_at
  if first_asked == call then
    return pack(ANSWER, DECIDED, 0, first, second)
  end
  return pack(ANSWER, asked == first_asked and REPLAYED or CONFLICT, 1, first, second)
end

local function remember(receipt, forgotten_at, asked, first, second)
  values[receipt] = pack(RECEIPT, forgotten_at, asked, first, second)
  expiries[receipt] = forgotten_at
end

-- Makes the function that answers runs with these terms.
local function judge(terms, rule, state_size)
  local action, asked, memory, rest = read(TERMS, terms)
  local decide = rule(asked, terms:sub(rest))

  return function(state, receipt, callers)
    if receipt > 0 then
      local answer = replay(receipt, asked)
      if answer then
        return answer
      end
    elseif resent and action ~= LOOK then
      -- Without an id there is no telling whether an earlier copy counted, so this one must not.
      return pack(ANSWER, UNKNOWN, 0, 0, 0)
    end

    if action == RESET then
      values[state], expiries[state] = false, NEVER
      return pack(ANSWER, DECIDED, callers, 0, 0)
    end
    local before = values[state]
    if before and #before ~= state_size then
      return pack(ANSWER, FOREIGN, 0, 0, 0)
    end

    local granted, first, second, after, expiry = decide(before, callers)
    if after and action ~= LOOK then
      values[state], expiries[state] = after, expiry
    end
    if receipt > 0 and granted > 0 then
      remember(receipt, memory > 0 and now + memory or expiry, asked, first, second)
    elseif receipt > 0 and resent then
      -- Otherwise the first copy could come later, and be granted for a caller who was told no.
      remember(receipt, now + MAX_DELAY, call, first, second)
    end
    return pack(ANSWER, DECIDED, granted, first, second)
  end
end

-- `rule(asked, numbers)` makes a function of (state or false, callers). That returns the callers
-- granted and the answer's two numbers, and then, if the state changes, the new one and its expiry.
local function answer_runs(rule, state_format)
  local judges = {}
  for terms = 2, #ARGV - 1 do
    judges[terms] = judge(ARGV[terms], rule, size(state_format))
  end

  local runs, answers = ARGV[1], { pack('<d', now) }
  for position = first_run, #runs, size(RUN) do
    local state, receipt, terms, callers = read(RUN, runs, position)
    answers[#answers + 1] = judges[terms](state, receipt, callers)
  end
  write()
  return table.concat(answers)
end
