-- The tallies of the scopes beyond format 1's five: those of tags, and of hours, weeks and months.
-- Each has a field of its own. It also counts its open holds, none of which ends before its `due`,
-- and a tag's value may have been allotted limits of its own.
--
-- A scope has a limit on `amount`, `units` and `orders`, and:
--   reason      the number under which the first of them is refused
--   owner       whose its tallies are: '#' the campaign's, 's' a subject's, or '#' and a tag's name
--   position    where that owner is in what `split` returns
--   suffix      what follows the owner in a tally's field
--   since       when the current period began, or 0 if the scope has none
--   new_values  if it has none, the fields that were absent

local encode, decode, match, sub = struct.pack, struct.unpack, string.match, string.sub

local Book = require('book')

local TALLY, TALLY_LENGTH = '<I6I7I5I4I4I6', 32
local Further = {}

-- Gives the book the scopes of its plan, and returns where they end. The tags are in the order in
-- which an order names them, and each one's first scope is the one with no period.
function Further.read_scopes(book, plan, at, count)
  local scopes, tags = {}, {}
  for i = 1, count do
    local reason, amount, units, orders, since, owner, suffix
    reason, amount, units, orders, since, owner, suffix, at = decode('<BdddI6Bc0Bc0', plan, at)
    tags[#tags + 1] = since == 0 and owner or nil
    scopes[i] = {
      amount = amount, units = units, orders = orders, reason = reason, owner = owner,
      position = owner == 's' and 1 or owner ~= '#' and 1 + #tags,
      suffix = suffix, since = since, new_values = since == 0 and {},
    }
  end
  scopes.tags, scopes.all_tags = tags, '^([^\254]*)' .. string.rep('\254([^\254]*)', #tags)
  book.further, book.further_scopes = Further, scopes
  return at
end

-- The field of an order's subject; and then for each of the campaign's tags that of its value, or
-- false. Most orders have every tag.
function Further.split(book, owners)
  local scopes = book.further_scopes
  local fields = { match(owners, scopes.all_tags) }
  if not fields[1] then
    fields[1] = match(owners, '^[^\254]*')
    for i, tag in ipairs(scopes.tags) do
      fields[1 + i] = match(owners, '\254(' .. tag .. '=[^\254]*)') or false
    end
  end
  return fields
end

-- The field of the tally that these owners have in a scope, or false if they lack its tag.
local function field_in(scope, owners)
  local owner = not scope.position and '#' or owners[scope.position]
  return owner and owner .. scope.suffix
end
Further.field_in = field_in

-- A value's own limits, where it has them, and otherwise those of its scope.
local function allotted(scope, record)
  local amount, units, orders = decode('<ddd', record, TALLY_LENGTH + 1)
  return {
    amount = amount < 0 and scope.amount or amount,
    units = units < 0 and scope.units or units,
    orders = orders < 0 and scope.orders or orders,
  }
end

-- What `move` has worked out for each scope, until it knows that all of them have room.
local fields, records = {}, {}

-- Adds to the tallies that these split owners have in every scope, or in none. `how` is 'charge' to
-- hold them to the limits, 'try' to do only that, or 'force' to ignore them. `holds` is 1 if a hold
-- begins, which has this `deadline`. The rest is as in tally.lua.
-- If a limit is in the way, it returns the reason, what is left, and the tally's field.
function Further.move(book, owners, amount, units, orders, charged, how, holds, deadline)
  local scopes, cache, count = book.further_scopes, book.cache, 0
  for i = 1, #scopes do
    local scope = scopes[i]
    local since = scope.since
    local field = since == 0 and owners[scope.position]
      or charged >= since and field_in(scope, owners)
    if field then
      local record, limit = cache[field] or Book.fetch(book, field), scope
      local its_since, had_amount, had_units, had_orders, had_holds, due
      if record ~= '' then
        its_since, had_amount, had_units, had_orders, had_holds, due = decode(TALLY, record)
        limit = #record > TALLY_LENGTH and allotted(scope, record) or scope
      elseif since == 0 then
        scope.new_values[field] = true
      end
      if its_since ~= since then
        had_amount, had_units, had_orders, had_holds, due = 0, 0, 0, 0, 0
      end
      if how ~= 'force' then
        if amount > limit.amount - had_amount then
          return scope.reason, limit.amount - had_amount, field
        elseif units > limit.units - had_units then
          return scope.reason + 1, limit.units - had_units, field
        elseif had_orders >= limit.orders then
          return scope.reason + 2, 0, field
        end
      end
      if holds > 0 and (had_holds == 0 or deadline < due) then
        due = deadline
      end
      local moved = encode(TALLY, since, had_amount + amount, had_units + units,
        had_orders + orders, had_holds + holds, due)
      count = count + 1
      fields[count] = field
      records[count] = limit == scope and moved or moved .. sub(record, TALLY_LENGTH + 1)
    end
  end
  local set = Book.set
  for i = 1, how == 'try' and 0 or count do
    set(book, fields[i], records[i])
  end
end

-- Whether one of the holds that a tally counts may be overdue. `reason` is its scope's.
function Further.may_have_overdue(book, reason, field)
  local record = book.cache[field]
  for _, scope in ipairs(book.further_scopes) do
    if scope.reason == reason and record ~= '' then
      local since, _, _, _, holds, due = decode(TALLY, record)
      return since == scope.since and holds > 0 and due <= book.now
    end
  end
end

-- Gives a value limits of its own in a scope. Its tally in all is what lists it.
function Further.allot(book, scope, value, limits)
  local in_all = scope.owner .. '=' .. value
  if Book.fetch(book, in_all) == '' then
    Book.set(book, in_all, encode(TALLY, 0, 0, 0, 0, 0, 0))
    scope.new_values[in_all] = true
  end
  local record = Book.fetch(book, in_all .. scope.suffix)
  record = record == '' and encode(TALLY, scope.since, 0, 0, 0, 0, 0) or record
  Book.set(book, in_all .. scope.suffix, sub(record, 1, TALLY_LENGTH) .. limits)
end

-- Adds the values that had no tally in a scope, and now have one, to their tag's list as a page.
function Further.list_new_values(book, scope)
  local cache, page, count = book.cache, {}, 0
  for field in pairs(scope.new_values or {}) do
    if cache[field] ~= '' then
      count = count + 1
      page[count] = field
    end
  end
  if count > 0 then
    local number = redis.call('HINCRBY', book.key, scope.owner, 1)
    Book.set(book, string.format('%s:%d', scope.owner, number), table.concat(page, '\254'))
  end
end

return Further
