-- Carries out one act of an operator.
--
-- ARGV[1]  the act: see `kind` below; then its journal record
-- ARGV[2]  its terms: a definition, the changes of a top-up, or allotments
-- ARGV[3]  the rules that follow from an edit, an allotment or a reset of the clock
-- ARGV     then those of the book. The rest of its opening is the plan, and its one field remembers
--          the act, so that it has one effect however often it is sent
-- last     '1' if an earlier copy of this call may have run
-- Result   the answer and the head; or the last argument if the book is not as the caller knows it
--   D  done    P  done before    N reason detail  refused    ! other content    I why  invalid
--   W  ask again: more holds must be ended first

local encode, decode, sub = struct.pack, struct.unpack, string.sub

local Book, adopt_plan, Twins = require('book'), require('plan'), require('twins')
local Further, journal_act = require('further'), require('acts')

local OPEN, PAUSED, SUSPENDED, CLOSED = 0, 15, 18, 19
local NO_DOUBT, RELAYED, RETRY = 0, 1, 2
local STALE, NOT_CLOSED, REFUSED_BEFORE, NOT_COUNTED = 24, 25, 28, 29
-- What stands for no limit on the total amount, units and orders: one more than the largest.
local NO_LIMIT = { 9e15 + 1, 1e12 + 1, 4e9 + 1 }

-- `format` is that of the new rules, which may count a new scope, and so miss any earlier order.
local kind, seen_revision, format, counts_anew, is_listed, doubt, sender, digest, record_at =
  decode('<c1dBBBBc3c7', ARGV[1])
local terms, new_rules, rules, field = ARGV[2], ARGV[3], ARGV[5], ARGV[6]
local is_second = doubt == RETRY or ARGV[#ARGV] == '1'
local time = Book.time()

local function open()
  local book = Book.open(1, 4, time)
  return book and adopt_plan(book, Book.REST) and book
end

local function refuse(reason, detail)
  return encode('<c1Bd', 'N', reason, detail or 0)
end

-- Returns a refusal, or nothing if the campaign can have these rules.
local function objection(book, to)
  local before, after = { decode('<ddd', rules) }, { decode('<ddd', to) }
  for limit, used in ipairs({ book.total.amount, book.total.units, book.total.orders }) do
    if after[limit] < before[limit] and after[limit] < used then
      return refuse(limit, used)
    end
  end
  if counts_anew == 1 and book.total.orders > 0 then
    return refuse(NOT_COUNTED)
  elseif Twins.was_refused(book, digest, doubt ~= NO_DOUBT and sender) then
    return refuse(REFUSED_BEFORE)
  end
end

local function set_rules(book, to)
  book.format = math.max(book.format, format)
  Book.set(book, 'rules', to)
  return 'D'
end

local function revise(book, to)
  local refusal = objection(book, to)
  if refusal and refusal ~= refuse(REFUSED_BEFORE) and (is_second or doubt == RELAYED) then
    Twins.remember(book, digest, not is_second and sender)
  elseif not refusal then
    book.revision = book.revision + 1
  end
  return refusal or set_rules(book, to)
end

local function top_up(book)
  local limits, changes = { decode('<ddd', rules) }, { decode('<ddd', terms) }
  for i, none in ipairs(NO_LIMIT) do
    if changes[i] ~= 0 and limits[i] == none then
      return 'Ia top-up changes a total limit, and the campaign has none on that measure'
    elseif changes[i] > 0 and limits[i] + changes[i] >= none then
      return 'Ithe top-up would take a limit past the largest that can be set'
    end
    limits[i] = limits[i] + changes[i]
  end
  return revise(book, encode('<ddd', limits[1], limits[2], limits[3]) .. sub(rules, 25))
end

local function edit(book)
  if seen_revision ~= book.revision then
    return refuse(STALE, book.revision)
  end
  return new_rules == rules and 'P' or revise(book, new_rules)
end

-- The terms are a scope's owner, suffix and start, and then each value with its three limits.
local function allot(book)
  local refusal = objection(book, new_rules)
  if refusal then
    return refusal
  end
  local owner, suffix, since, at = decode('<Bc0Bc0I6', terms)
  local scope = { owner = owner, suffix = suffix, since = since, new_values = {} }
  while at <= #terms do
    local value, limits
    value, limits, at = decode('<Hc0c24', terms, at)
    Further.allot(book, scope, value, limits)
  end
  Further.list_new_values(book, scope)
  return set_rules(book, new_rules)
end

local function switch(book, to)
  if book.mode == to or book.mode == SUSPENDED and to == PAUSED then
    return 'P'
  elseif book.mode == CLOSED then
    return refuse(CLOSED)
  elseif to == OPEN and (book.is_newly_lost or book.is_lost and is_second) then
    -- The operator cannot have repaired a loss that this call, or its first copy, has found.
    return refuse(SUSPENDED)
  end
  book.mode = to
  return 'D'
end

-- Sets the campaign's clock back to Redis's. The rules end with when that was last done.
local function reset_clock(book)
  if book.now == time then
    return 'P'
  elseif book.held.orders > 0 then
    return 'W'
  end
  book.now = time
  if tonumber(redis.call('HGET', book.key, 'known') or 0) > time then
    Book.set(book, 'known', string.format('%d', time))
  end
  return set_rules(book, sub(new_rules, 1, -12) .. encode('<I6I5', time, book.seq + 1))
end

local function decide(book)
  local earlier = book.fetched[3]
  if earlier and (earlier == terms or kind == 'a') then
    return 'P'
  elseif earlier and kind == 't' then
    return '!'
  elseif kind == 'p' or kind == 'r' or kind == 'z' then
    return switch(book, kind == 'p' and PAUSED or kind == 'r' and OPEN or CLOSED)
  elseif kind == 'x' then
    return refuse(NOT_CLOSED)
  elseif book.mode == CLOSED then
    return refuse(CLOSED)
  end
  return ({ t = top_up, e = edit, a = allot, k = reset_clock })[kind](book)
end

local book = open()
if not book then
  return ARGV[#ARGV]
end
if kind ~= 'a' then
  Book.ignore_memory_limit()
end

if kind == 'x' and book.mode == CLOSED then
  -- Redis frees the memory in the background. What stays tells a later campaign of this name that
  -- clients who remember this one have not seen a loss.
  redis.call('UNLINK', KEYS[1], KEYS[2], KEYS[3])
  redis.call('HSET', KEYS[1], 'known', string.format('%d', book.now))
  return { 'D', Book.head(book) }
elseif kind == 'k' and book.now > time and book.mode ~= CLOSED and not book.fetched[3] then
  -- Holds are dated by the wrong clock, so all of them end first, in a batch of their own.
  local FOREVER = 2 ^ 48 - 2
  require('overdue').expire_due(book, FOREVER)
  Book.commit(book)
  book = open()
end

local answer = decide(book)
if answer == 'D' then
  journal_act(book, Book.set, sub(ARGV[1], record_at), is_listed == 1)
end
if answer == 'D' or answer == 'P' and kind ~= 'e' then
  Book.set(book, field, kind == 'a' and '' or terms)
end
return { answer, Book.commit(book) }
