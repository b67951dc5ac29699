-- Carries out one act of an operator. Follows book.lua.
--
-- ARGV[4]  the kind of act, as the journal names it, or 'x' for purge
-- ARGV[5]  the field that remembers the act, so that it has one effect however often it is sent
-- ARGV[6]  its terms: a definition (create, edit), or three changes of the total limits (top-up)
-- ARGV[7]  the revision that an edit was made from
-- ARGV[8]  the act's journal record, without its kind
-- Result   book.lua's, then one answer
--   D  done    P  done before    N reason detail  refused    ! other content    I why  invalid
--
-- luacheck: read globals BOOK CLOSED HOLDS JOURNAL OPEN PAUSED SUSPENDED call commit decode encode
-- luacheck: read globals ignore_full_memory journal newly_lost now opened put rules seq sub
-- luacheck: read globals used_amount used_orders used_units
-- luacheck: globals mode next_expiry revision

local STALE, NOT_CLOSED = 24, 25
local NO_LIMIT = { 9e15 + 1, 1e12 + 1, 4e9 + 1 }

local kind, act, terms = ARGV[4], ARGV[5], ARGV[6]

local function refuse(reason, detail)
  return encode('<c1Bd', 'N', reason, detail or 0)
end

local function revise(definition)
  local totals, used = { decode('<ddd', definition) }, { used_amount, used_units, used_orders }
  for limit = 1, 3 do
    if totals[limit] < rules[limit] and totals[limit] < used[limit] then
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
  local totals = { decode('<ddd', terms) }
  for limit = 1, 3 do
    local by = totals[limit]
    totals[limit] = rules[limit] + by
    if by ~= 0 and rules[limit] == NO_LIMIT[limit] then
      return 'Ia top-up changes a total limit, and the campaign has none on that measure'
    elseif by > 0 and totals[limit] >= NO_LIMIT[limit] then
      return 'Ithe top-up would take a limit past the largest that can be set'
    end
  end
  return revise(encode('<ddd', totals[1], totals[2], totals[3]) .. sub(opened[3], 25))
end

local function edit()
  if tonumber(ARGV[7]) ~= revision then
    return refuse(STALE, revision)
  elseif sub(terms, 129) ~= sub(opened[3], 129) then
    return 'Ithe currency and the day offset are fixed at creation'
  end
  return terms == opened[3] and 'P' or revise(terms)
end

local function switch(to)
  if mode == to or mode == SUSPENDED and to == PAUSED then
    return 'P'
  elseif mode == CLOSED then
    return refuse(CLOSED)
  elseif newly_lost and to == OPEN then
    -- The operator cannot have repaired a loss that this very call has found.
    return refuse(SUSPENDED)
  end
  mode = to
  return 'D'
end

local function decide()
  local earlier = call('HGET', BOOK, act)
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

ignore_full_memory()
if kind == 'x' and mode == CLOSED then
  local result = commit()
  -- Redis frees the memory in the background. What stays tells a later campaign of this name that
  -- clients who remember this one have not seen a loss.
  call('UNLINK', BOOK, JOURNAL, HOLDS)
  call('HSET', BOOK, 'known', string.format('%d', now))
  result[4] = 'D'
  return result
end

local answer = decide()
if answer == 'D' then
  journal(kind, ARGV[8])
end
if answer == 'D' or answer == 'P' then
  put(act, terms)
end
local result = commit()
result[4] = answer
return result
