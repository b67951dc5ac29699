-- Carries out one act of an operator. Follows book.lua.
--
-- Own      the revision that an edit was made from, as a double; then the act's journal record,
--          whose first byte is its kind, or 'x' for a purge
-- ARGV[2]  the act's terms: a definition (create, edit), or the changes of the totals (top-up)
-- ARGV[3]  the field that remembers the act, so that it has one effect however often it is sent
-- Reply    one answer
--   D  done    P  done before    N reason detail  refused    ! other content    I why  invalid
--
-- luacheck: read globals ANY_AMOUNT ANY_ORDERS ANY_UNITS BOOK CLOSED HOLDS JOURNAL OPEN PAUSED
-- luacheck: read globals OWN SUSPENDED call decode encode fetched head logged max_amount max_orders
-- luacheck: read globals lost max_units newly_lost now rules seq sub
-- luacheck: read globals used_amount used_orders used_units
-- luacheck: globals events log mode next_expiry reply revision writes written

local STALE, NOT_CLOSED = 24, 25

local seen_revision, kind = decode('<dc1', ARGV[1], OWN)
local terms, earlier = ARGV[2], fetched[3]
local limits = { max_amount, max_units, max_orders }

local function put(field, value)
  writes[written + 1], writes[written + 2], written = field, value, written + 2
end

local function refuse(reason, detail)
  return encode('<c1Bd', 'N', reason, detail or 0)
end

local function revise(definition)
  local totals, used = { decode('<ddd', definition) }, { used_amount, used_units, used_orders }
  for limit = 1, 3 do
    if totals[limit] < limits[limit] and totals[limit] < used[limit] then
      return refuse(limit, used[limit])
    end
  end
  revision = revision + 1
  put('rules', definition)
  return 'D'
end

local function create()
  revision, next_expiry = 1, math.huge
  put('created', encode('<d', now))
  return 'D'
end

local function top_up()
  local totals, none = { decode('<ddd', terms) }, { ANY_AMOUNT, ANY_UNITS, ANY_ORDERS }
  for limit = 1, 3 do
    local by = totals[limit]
    totals[limit] = limits[limit] + by
    if by ~= 0 and limits[limit] == none[limit] then
      return 'Ia top-up changes a total limit, and the campaign has none on that measure'
    elseif by > 0 and totals[limit] >= none[limit] then
      return 'Ithe top-up would take a limit past the largest that can be set'
    end
  end
  return revise(encode('<ddd', totals[1], totals[2], totals[3]) .. sub(rules, 25))
end

local function edit()
  if seen_revision ~= revision then
    return refuse(STALE, revision)
  elseif sub(terms, 129) ~= sub(rules, 129) then
    return 'Ithe currency and the day offset are fixed at creation'
  end
  return terms == rules and 'P' or revise(terms)
end

local function switch(to)
  if mode == to or mode == SUSPENDED and to == PAUSED then
    return 'P'
  elseif mode == CLOSED then
    return refuse(CLOSED)
  elseif to == OPEN and (newly_lost or lost and ARGV[#ARGV] == '1') then
    -- The operator cannot have repaired a loss that this call, or its first copy, has found.
    return refuse(SUSPENDED)
  end
  mode = to
  return 'D'
end

local function decide()
  if earlier then
    return earlier == terms and 'P' or '!'
  elseif seq == 0 then
    return create()
  elseif kind == 'p' or kind == 'r' or kind == 'z' then
    return switch(kind == 'p' and PAUSED or kind == 'r' and OPEN or CLOSED)
  elseif kind == 'x' then
    return refuse(NOT_CLOSED)
  elseif mode == CLOSED then
    return refuse(CLOSED)
  end
  return kind == 't' and top_up() or edit()
end

if kind == 'x' and mode == CLOSED then
  -- Redis frees the memory in the background. What stays tells a later campaign of this name that
  -- clients who remember this one have not seen a loss.
  call('UNLINK', BOOK, JOURNAL, HOLDS)
  call('HSET', BOOK, 'known', string.format('%d', now))
  return head .. '\0\0\0D'
end

reply = decide()
if reply == 'D' then
  log[logged + 1], events = sub(ARGV[1], OWN + 8), events + 1
end
if reply == 'D' or reply == 'P' then
  put(ARGV[3], terms)
end
