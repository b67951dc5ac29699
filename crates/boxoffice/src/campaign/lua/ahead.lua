-- Reads with one command the fields that a batch will probably need, once it needs the first. A
-- batch that meets a sell-out never does.
--
-- From `book.ahead_at` on, the opening has two counts; the indexes of the orders whose tallies are
-- wanted; and other fields.

local decode = struct.unpack

-- `seen` keeps out the tallies that many orders share.
local function add_tallies(book, record, fields, seen)
  local further, owners = book.further, decode('<Hc0', record, 29)
  if further then
    owners = further.split(book, owners)
    for _, scope in ipairs(book.further_scopes) do
      local field = further.field_in(scope, owners)
      if field and not seen[field] then
        fields[#fields + 1], seen[field] = field, true
      end
    end
  end
  fields[#fields + 1] = further and owners[1] or owners
end

return function(book)
  book.read_ahead = false
  local opening, cache, seen = ARGV[book.first_arg], book.cache, {}
  local orders, count, from = decode('<HH', opening, book.ahead_at)
  local fields = { decode('<' .. string.rep('Hc0', count), opening, from + 2 * orders) }
  fields[count + 1] = nil
  for i = 0, orders - 1 do
    local record = book.fetched[decode('<H', opening, from + 2 * i)]
    if record then
      add_tallies(book, record, fields, seen)
    end
  end
  -- Some managed servers allow a command 3,999 arguments.
  local most = math.min(#fields, 3000)
  local values = most > 0 and redis.call('HMGET', book.key, unpack(fields, 1, most))
  for i = 1, most do
    cache[fields[i]] = values[i] or ''
  end
end
