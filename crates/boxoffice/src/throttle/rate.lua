-- The rule of a rate: GCRA, for each of the caller's quotas. Follows batch.lua.
--
-- Each grant adds its cost, as time, to a debt that the clock pays off. A span of time is whole
-- microseconds and a part, in 1/rate of one, so no interval is ever rounded. A name has one debt,
-- in a bucket, for each period in use, so that a quota for a second leaves a day's count alone.
--
-- Terms    how long the caller will wait for its turn; then each QUOTA
-- Numbers  for each quota, when the debt from before the run is paid off, and its part
--
-- luacheck: read globals BUCKET BUCKET_SIZE now pack read date undate
-- luacheck: read globals ANSWER ANSWER_OF_TWO DECIDED FOREIGN CROWDED answer_runs

local QUOTA_SIZE = 48
local dated_now = date(now)

-- Makes one quota's function of (bucket or false, callers, delay), and gives its period too. The
-- callers' turn comes no sooner than `delay`. It returns how many fit; the debt that they found, as
-- the answer's two numbers; and if the bucket changes, the new one, when that is paid off, and the
-- last caller's wait. It returns nothing for another period's bucket.
local function gcra(terms, position, patience)
  -- The rate and its period; the cost as a span; the most debt that leaves room for it, as a span
  local QUOTA = '<dddddd'
  local rate, per, cost, cost_part, room, room_part = read(QUOTA, terms, position)
  local most = room + patience

  local function take(bucket, callers, delay)
    local before, before_part, dated_turn, has_changed = 0, 0, dated_now, false
    if bucket then
      local paid_at, part, old_rate, old_per, old_turn = read(BUCKET, bucket)
      if old_per ~= per then
        return
      end
      local last_turn, setback = now, 0
      if old_turn > now then
        last_turn, setback = undate(old_turn)
        -- After a setback the debt stays as large as it was, and the clock as it is pays it off.
        paid_at, last_turn = paid_at - setback, last_turn - setback
        dated_turn = setback > 0 and date(last_turn) or old_turn
      end
      if paid_at >= now and old_rate == rate then
        before, before_part = paid_at - now, part
      elseif paid_at >= now then
        -- Callers who are asleep keep their turns, so the new pace starts after the last of them.
        local from = math.max(now, math.min(last_turn, paid_at))
        -- The same number of permits is owed at the new interval. But lowering a limit must not
        -- turn a second's debt into years, so what exceeds the room is paid off at the old pace.
        local stretch, full = old_rate / rate, room + room_part / rate
        local owed = (paid_at - from + part / old_rate) * stretch
        if stretch > 1 and owed > full then
          owed = full + (owed - full) / stretch
        end
        local whole, fraction = math.modf(owed)
        before, before_part = from - now + whole, math.floor(fraction * rate)
      end
      -- A faster rate applies at once, and a slower one from its first grant.
      has_changed = setback > 0 or rate > old_rate
    end

    -- `last` is the debt that the last caller who fits has found.
    local granted, debt, part, last = 0, before, before_part, 0
    while granted < callers and (debt < most or debt == most and part <= room_part) do
      granted, last = granted + 1, debt
      debt, part = debt + cost, part + cost_part
      if part >= rate then
        debt, part = debt + 1, part - rate
      end
    end
    local wait = last > room + delay and last - room or delay
    if granted == 0 and not has_changed then
      return 0, now + before, before_part
    elseif granted > 0 and wait > 0 then
      dated_turn = date(now + wait)
      -- A caller who waits for another quota uses this one when its turn comes, and not now.
      debt = debt + math.max(0, delay - before)
    end
    local after = pack(BUCKET, now + debt, part, rate, per, dated_turn)
    return granted, now + before, before_part, after, now + debt, wait
  end
  return take, per
end

-- Makes the function that decides for any quotas and any buckets: as many callers pass as every
-- quota has room for.
local function all_quotas(terms, first, patience)
  -- A caller that changed its period with every call would never be limited, so it is stopped.
  local MAX_BUCKETS = 32
  local quotas = {}
  for position = first, #terms, QUOTA_SIZE do
    local take, per = gcra(terms, position, patience)
    quotas[#quotas + 1] = { take = take, per = per }
  end

  return function(state, callers)
    if #state % BUCKET_SIZE ~= 0 then
      return pack(ANSWER, FOREIGN, 0, 0)
    end
    local buckets, expiry = {}, now
    for position = 1, #state, BUCKET_SIZE do
      local paid_at, _, _, per = read(BUCKET, state, position)
      if paid_at >= now then
        buckets[per] = state:sub(position, position + BUCKET_SIZE - 1)
        expiry = math.max(expiry, paid_at)
      end
    end

    -- A caller who waits on several quotas has a run of its own, so one delay is enough.
    local delay = 0
    for _, quota in ipairs(quotas) do
      local granted, _, _, _, _, wait = quota.take(buckets[quota.per], callers, 0)
      callers, delay = granted, #quotas > 1 and math.max(delay, wait or 0) or 0
    end
    local numbers, has_changed = '', false
    for _, quota in ipairs(quotas) do
      local _, found, found_part, after, paid_at = quota.take(buckets[quota.per], callers, delay)
      numbers = numbers .. pack('<dd', found, found_part)
      if after then
        buckets[quota.per], expiry, has_changed = after, math.max(expiry, paid_at), true
      end
    end

    local kept = {}
    for _, bucket in pairs(buckets) do
      kept[#kept + 1] = bucket
    end
    if #kept > MAX_BUCKETS then
      return pack(ANSWER, CROWDED, 0, 0)
    end
    local answer = pack(ANSWER, DECIDED, callers, #numbers) .. numbers
    return answer, callers, has_changed and table.concat(kept), expiry
  end
end

local function rule(terms, position)
  local patience, first = read('<d', terms, position)
  local only = first + QUOTA_SIZE > #terms and gcra(terms, first, patience)
  local take_from_all

  return function(state, callers)
    -- Most names have one quota, whose bucket is their whole state.
    if only and (not state or #state == BUCKET_SIZE) then
      local granted, found, found_part, after, paid_at = only(state, callers, 0)
      if granted then
        return pack(ANSWER_OF_TWO, DECIDED, granted, 16, found, found_part), granted, after, paid_at
      end
    end
    take_from_all = take_from_all or all_quotas(terms, first, patience)
    return take_from_all(state or '', callers)
  end
end

return answer_runs(rule)
