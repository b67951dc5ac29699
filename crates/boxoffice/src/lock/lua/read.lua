-- Reads a stored queue.
-- luacheck: ignore 211, read globals FORMAT HEADER HEADER_SIZE EVERYTHING WITH_VALUE WITHOUT_NOTE

-- Returns nil for a format that this version does not know.
local function open(key, stored, floor)
  local _, last, stamp, overflow, front = nil, floor, 0, 0, ''
  if stored then
    if stored:byte() ~= FORMAT then
      return nil
    end
    _, last, stamp, overflow = struct.unpack(HEADER, stored)
    front = stored:sub(HEADER_SIZE + 1)
  end
  return {
    key = key,
    last = last,
    stamp = stamp,
    overflow = overflow,
    front = front,
    held = 0, -- how many bytes of the front are known to hold the lock
    used = 0, -- their weight
    told = math.huge, -- how many of those bytes need no push
  }
end

-- The weight and capacity in a profile, and its mark if it has a note. It ends the bytes, or at
-- `last`.
local function read_profile(bytes, last)
  last = last or #bytes
  local mark = bytes:byte(last)
  if mark < WITH_VALUE then
    return EVERYTHING, EVERYTHING
  end
  local weight, capacity = struct.unpack('<HH', bytes, last - 4)
  return weight, capacity, mark ~= WITHOUT_NOTE and mark
end
