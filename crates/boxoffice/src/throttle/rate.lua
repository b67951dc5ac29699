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

-- When the debt is paid off, and its part; the rate and period that it is measured in; when the
-- last turn that has been granted comes
local STATE = '<ddddd'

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
    local paid_at, part, old_rate, old_per, last_turn = read(STATE, state)
    if paid_at < now then
      return 0, 0, 0, false
    elseif old_rate == rate and old_per == per then
      return paid_at - now, part, last_turn, false
    end
    -- Callers who are asleep keep their turns, so the new pace starts after the last of them.
    local from = math.max(now, last_turn)
    local stretch = (per * old_rate) / (old_per * rate)
    local debt = convert(paid_at - from + part / old_rate, stretch, room + room_part / rate)
    local whole, fraction = math.modf(debt)
    return from - now + whole, math.floor(fraction * rate), last_turn, stretch < 1
  end

  return function(state, callers)
    local before, before_part, last_turn, is_faster = 0, 0, 0, false
    if state then
      before, before_part, last_turn, is_faster = debt_of(state)
    end

    local granted, debt, part = 0, before, before_part
    while granted < callers and (debt < most or debt == most and part <= room_part) do
      if debt > room then
        last_turn = now + debt - room
      end
      granted, debt, part = granted + 1, debt + cost, part + cost_part
      if part >= rate then
        debt, part = debt + 1, part - rate
      end
    end

    -- A faster rate applies at once, and a slower one from its first grant.
    if granted == 0 and not is_faster then
      return 0, now + before, before_part
    end
    local after = pack(STATE, now + debt, part, rate, per, last_turn)
    return granted, now + before, before_part, after, now + debt
  end
end

return answer_runs(gcra, STATE)
