-- Remembers refusals, so that a twin of a refused request is not carried out when it arrives late.
--
-- A request's digest has seven bytes. Two choose one of 65,536 fields, which keeps its sixteen
-- newest refusals, so they cannot fill Redis. A refusal is the other five bytes, the process that
-- refused it, and the time in seconds. If no other has, that process may ask again: a proxy sends
-- its twin to another.
-- A request that was itself a second attempt is remembered as nobody's.

local sub, Book = string.sub, require('book')

-- The refusals of the last hour in a digest's field, newest first; and the field.
local function recent(book, digest)
  local field = 'x' .. sub(digest, 1, 2)
  local refusals = book.cache[field] or Book.fetch(book, field)
  for at = 1, #refusals, 12 do
    if struct.unpack('<I4', refusals, at + 8) + 3600 < book.now / 1000 then
      return sub(refusals, 1, at - 1), field
    end
  end
  return refusals, field
end

-- `sender` is this process, or nil if the request was a second attempt.
local function remember(book, digest, sender)
  local refusals, field = recent(book, digest)
  local refusal = sub(digest, 3) .. (sender or '\0\0\0')
  if not string.find(refusals, refusal, 1, true) then
    refusals = struct.pack('<c8I4c0', refusal, book.now / 1000, sub(refusals, 1, 12 * 15))
    Book.set(book, field, refusals)
  end
end

-- `sender` is this process if another copy of the request may exist, and otherwise nil.
local function was_refused(book, digest, sender)
  local refusals = recent(book, digest)
  for at = 1, #refusals, 12 do
    if sub(refusals, at, at + 4) == sub(digest, 3) then
      local refuser = sub(refusals, at + 5, at + 7)
      if refuser == '\0\0\0' or sender and refuser ~= sender then
        return true
      end
    end
  end
  return false
end

return { remember = remember, was_refused = was_refused }
