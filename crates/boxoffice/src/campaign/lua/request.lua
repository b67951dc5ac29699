-- What a deduct, a check, a refund or a repair asks for. The other verbs name only an order.
--
-- It is laid out as a journal record: its `terms`, which have its `amount`, `units` and `owners`,
-- and then the order's field. These extras may follow:
--   is_invalid            by the rules, it lacks a subject or a tag, or has an unknown tag
--   is_relayed, is_retry  another copy of the request may exist
--   at_least              the least amount that a deduct takes
--   digest                names it in twins.lua, which says whether it `is_twin` of a refused one
--   text                  a refund's id, or a repair's note

local decode, Call, was_refused = struct.unpack, require('call'), require('twins').was_refused
local stream = Call.stream

-- One table serves request after request, since making it costs more than filling it.
local with_extras, plain = {}, {}

-- Both functions return the request, and where what they have read ends.
local function read_extras(book, at)
  local invalid, doubt, at_least, digest, text, rest = decode('<BBdBc0Hc0', stream, at)
  local request = with_extras
  request.is_invalid, request.is_relayed, request.is_retry = invalid == 1, doubt == 1, doubt == 2
  request.at_least, request.text = at_least >= 0 and at_least, text
  request.digest = digest ~= '' and digest
  request.is_twin = digest ~= '' and was_refused(book, digest, doubt > 0 and Call.sender)
  return request, rest
end

local function read(book, field, at, has_extras)
  local amount, units, owners, terms_end = decode('<xI6I4xxxxxHc0x', stream, at)
  local request, rest = plain, terms_end + #field
  if has_extras then
    request, rest = read_extras(book, rest)
  end
  request.amount, request.units, request.owners = amount, units, owners
  request.terms = string.sub(stream, at, terms_end - 1)
  return request, rest
end

return { read = read, read_extras = read_extras }
