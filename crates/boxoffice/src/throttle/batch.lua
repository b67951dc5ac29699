-- The frame of the counter's and the rate's script: reads all keys at once, lets a rule decide each
-- run in memory, and only then writes. A run is the same request from several callers for one name.
-- Follows stored.lua.
--
-- KEYS        each throttle's state and each id's receipt, in any order, none twice; then, if Redis
--             might evict a key that has a TTL, the slot's sweep list
-- ARGV[1]     packed as HEAD, and then the runs, packed as RUN
-- ARGV[2..]   each distinct request, packed as TERMS and then the rule's own numbers
-- ARGV[last]  "1" if an earlier copy of this call may have run
-- Returns     the time, then for each run an ANSWER and the rule's numbers, all in one string
--
-- A constant stands in the function that uses it, where it can: each local that a function takes
-- from outside costs Redis an allocation on every call.
--
-- luacheck: read globals RECEIPT RECEIPT_SIZE NEVER now pack read undate
-- luacheck: ignore 211

-- A negative number that names this call; how many of KEYS are states and receipts
local HEAD = '<dH'
-- Ruling; how many callers were granted; how many bytes of numbers follow
local ANSWER, ANSWER_SIZE = '<BHB', 4
-- The same with two numbers, as most answers have
local ANSWER_OF_TWO = '<BHBdd'

local LOOK, RESET = 1, 2 -- Action 0 takes.
local DECIDED, REPLAYED, CONFLICT, UNKNOWN, FOREIGN, CROWDED = 0, 1, 2, 3, 4, 5

local call, key_count, first_run = read(HEAD, ARGV[1])
local resent = ARGV[#ARGV] == '1'

-- Both by index in KEYS. A key is written if it has an expiry, and deleted if its value is false.
local values, expiries = redis.call('MGET', unpack(KEYS, 1, key_count)), {}

local function write()
  local sweep_list = KEYS[key_count + 1]
  -- The arguments of one MSET, and of one ZADD
  local plain, plain_count, listed, listed_count = {}, 0, sweep_list and {}, 0
  local texts = {}
  for index = 1, key_count do
    local key, expiry, value = KEYS[index], expiries[index], values[index]
    if expiry and not value then
      redis.call('DEL', key)
    elseif expiry then
      if expiry == NEVER or sweep_list then
        plain[plain_count + 1], plain[plain_count + 2], plain_count = key, value, plain_count + 2
      end
      if expiry ~= NEVER then
        -- Expiry only tidies up, so it may be late. Whole seconds save formatting a number per key.
        local second = expiry - expiry % 1e6 + 1e6
        local millis = texts[second] or string.format('%.0f', second / 1000)
        texts[second] = millis
        if sweep_list then
          listed[listed_count + 1], listed[listed_count + 2] = millis, key
          listed_count = listed_count + 2
        else
          redis.call('SET', key, value, 'PXAT', millis)
        end
      end
    end
  end
  if plain_count > 0 then
    redis.call('MSET', unpack(plain))
  end
  if listed_count > 0 then
    redis.call('ZADD', sweep_list, unpack(listed))
  end
end

-- The answer to an id that has been granted already, or refused by another copy of this call.
local function replay(receipt, asked, memory, grace)
  local kept = values[receipt]
  if #kept <= RECEIPT_SIZE then
    return pack(ANSWER, FOREIGN, 0, 0)
  end
  local dated, first_asked = read(RECEIPT, kept)
  local forgotten_at, setback = undate(dated)
  -- A gate's winner is remembered for its window, and a clock that is set back moves the window.
  local is_forgotten = forgotten_at <= now + grace or memory == 0 and setback > 0
  if is_forgotten or first_asked < 0 and first_asked ~= call then
    return nil
  end
  -- Written again, so that waiting for the replicas covers the first write too.
  expiries[receipt] = dated
  local numbers = kept:sub(RECEIPT_SIZE + 1)
  if first_asked == call then
    return pack(ANSWER, DECIDED, 0, #numbers) .. numbers
  end
  return pack(ANSWER, asked == first_asked and REPLAYED or CONFLICT, 1, #numbers) .. numbers
end

-- Makes the function that answers runs with these terms.
local function judge(terms, rule)
  -- Action; how much is asked for; how long an id is remembered (0 for as long as the state); how
  -- early a caller may come for an aligned window (0 if windows are not aligned)
  local TERMS = '<dddd'
  local action, asked, memory, grace, rest = read(TERMS, terms)
  local decide = rule(terms, rest, asked, grace)

  return function(state, receipt, callers)
    if receipt > 0 then
      local answer = values[receipt] and replay(receipt, asked, memory, grace)
      if answer then
        return answer
      end
    elseif resent and action ~= LOOK then
      -- Without an id there is no telling whether an earlier copy counted, so this one must not.
      return pack(ANSWER, UNKNOWN, 0, 0)
    end

    if action == RESET then
      values[state], expiries[state] = false, NEVER
      return pack(ANSWER, DECIDED, callers, 0)
    end

    local answer, granted, after, expiry = decide(values[state], callers)
    if after and action ~= LOOK then
      values[state], expiries[state] = after, expiry
    end
    -- A resent refusal is remembered too, or the first copy could come later, and be granted for a
    -- caller who was told no.
    if receipt > 0 and granted and (granted > 0 or resent) then
      -- How long a copy of a call can still be on its way
      local MAX_DELAY = 600e6
      local forgotten_at, note = now + MAX_DELAY, call
      if granted > 0 then
        forgotten_at, note = memory > 0 and now + memory or expiry, asked
      end
      values[receipt] = pack(RECEIPT, forgotten_at, note) .. answer:sub(ANSWER_SIZE + 1)
      expiries[receipt] = forgotten_at
    end
    return answer
  end
end

-- `rule(terms, position, asked, grace)` reads its terms from that position, and makes a function of
-- (state or false, callers). That returns the answer; if it could decide, the callers granted; and
-- if the state changes, the new one and its expiry.
local function answer_runs(rule)
  -- Indexes of the state and the receipt (or 0) in KEYS, and of the terms in ARGV; how many callers
  local RUN, RUN_SIZE = '<HHHH', 8
  local judges = {}
  for terms = 2, #ARGV - 1 do
    judges[terms] = judge(ARGV[terms], rule)
  end

  local runs, answers, count = ARGV[1], { pack('<d', now) }, 1
  for position = first_run, #runs, RUN_SIZE do
    local state, receipt, terms, callers = read(RUN, runs, position)
    count = count + 1
    answers[count] = judges[terms](state, receipt, callers)
  end
  write()
  return table.concat(answers)
end
