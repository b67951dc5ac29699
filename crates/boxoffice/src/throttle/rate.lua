-- The rule of a rate: GCRA. Follows batch.lua.
--
-- Each grant adds its cost, as time, to a debt that the clock pays off. A span of time is whole
-- microseconds and a part, in 1/rate of one, so no interval is ever rounded.
--
-- Terms   the rate and its period; the cost as a span; the most debt that leaves room for that
--         cost, as a span; how long the caller will wait for its turn
-- Answer  when the debt from before the run is paid off, and its part
--
-- luacheck: read globals now pack read answer_runs

-- When the debt is paid off, and its part; the rate and period that it is measured in
local STATE = '<dddd'

-- The same number of permits owed, at an interval `stretch` times as long. Lowering a limit must
-- not turn a second's debt into years, so what exceeds `room` is still paid off at the old pace.
local function convert(debt, stretch, room)
  debt = debt * stretch
  if stretch > 1 and debt > room then
    return room + (debt - room) / stretch
  end
  return debt
end

local function gcra(_, terms)
  local rate, per, cost, cost_part, room, room_part, patience = read('<ddddddd', terms)
  local most = room + patience

  local function debt_of(state)
    local paid_at, part, old_rate, old_per = read(STATE, state)
    if paid_at < now then
      return 0, 0, false
    elseif old_rate == rate and old_per == per then
      return paid_at - now, part, false
    end
    local stretch = (per * old_rate) / (old_per * rate)
    local debt = convert(paid_at - now + part / old_rate, stretch, room + room_part / rate)
    local whole, fraction = math.modf(debt)
    return whole, math.floor(fraction * rate), stretch < 1
  end

  return function(state, callers)
    local before, before_part, is_faster = 0, 0, false
    if state then
      before, before_part, is_faster = debt_of(state)
    end

    local granted, debt, part = 0, before, before_part
    while granted < callers and (debt < most or debt == most and part <= room_part) do
      granted, debt, part = granted + 1, debt + cost, part + cost_part
      if part >= rate then
        debt, part = debt + 1, part - rate
      end
    end

    -- A faster rate applies at once, and a slower one from its first grant.
    if granted == 0 and not is_faster then
      return 0, now + before, before_part
    end
    return granted, now + before, before_part, pack(STATE, now + debt, part, rate, per), now + debt
  end
end

return answer_runs(gcra, STATE)
