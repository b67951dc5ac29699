-- The rule of a counter, and of a gate, which is a counter with a cap of one. Follows batch.lua.
--
-- Terms   the cap; the period, or 0 for none
-- Answer  the total before the run; when the window ends, or NEVER
--
-- luacheck: read globals NEVER now pack read answer_runs

-- The total; when its window ends, or NEVER
local STATE = '<dd'

local function counter(by, terms)
  local cap, period = read('<dd', terms)

  return function(state, callers)
    local total, ends_at = 0, NEVER
    if state then
      total, ends_at = read(STATE, state)
      if ends_at ~= NEVER and ends_at <= now then
        total, ends_at = 0, NEVER
      end
    end

    local granted = callers
    if callers * by > cap - total then
      granted = math.max(0, math.floor((cap - total) / by))
    end

    -- An open window keeps its end, so that nobody's shorter period can lift another's cap. A total
    -- that has none gets one even from a refusal, or it would stay at the cap for good.
    local opens = period > 0 and ends_at == NEVER and total + granted > 0
    if opens then
      ends_at = now + period
    elseif granted == 0 then
      return 0, total, ends_at
    end
    return granted, total, ends_at, pack(STATE, total + granted * by, ends_at), ends_at
  end
end

return answer_runs(counter, STATE)
