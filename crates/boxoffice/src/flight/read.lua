-- Reads flights, and changes nothing. Follows state.lua.
--
-- KEYS     each flight's state
-- ARGV[1]  for each key, its reader's settings, packed as SETTINGS
-- Returns  for each key a HEADER and the value. Past MAX_BYTES, the rest is left for another call.
--
-- luacheck: read globals NUMBERS OUTDATED now load is_fresh is_owed is_led is_due

-- How long before its expiry a value is refreshed; the least gap between loads; the first
-- generation that the reader has waited for, or 0
local SETTINGS = '<ddd'
-- The value's generation, or without one, the lowest that the next can have; the life that it has
-- left; what was found
local HEADER = '<ddB'
local FOUND_NOTHING, FOUND_FRESH, FOUND_DUE, FOUND_OUTDATED = 0, 1, 2, 3
local MAX_BYTES = 8 * 1024 * 1024

local fields = { unpack(NUMBERS) }
fields[#fields + 1] = 'value'

local reply, bytes, position = {}, 0, 1
for index, key in ipairs(KEYS) do
  local flight = load(key, fields, #NUMBERS)
  local refresh_ahead, min_gap, since
  refresh_ahead, min_gap, since, position = struct.unpack(SETTINGS, ARGV[1], position)

  local header, value
  if is_fresh(flight) then
    local found = is_due(flight, refresh_ahead, min_gap) and FOUND_DUE or FOUND_FRESH
    header = struct.pack(HEADER, flight.published, flight.expires_at - now, found)
    value = flight.value
  elseif is_owed(flight, since) then
    local found = flight.expires_at == OUTDATED and FOUND_OUTDATED or FOUND_FRESH
    header, value = struct.pack(HEADER, flight.published, 0, found), flight.value
  else
    local lowest = is_led(flight) and flight.issued or math.max(flight.issued + 1, now)
    header, value = struct.pack(HEADER, lowest, 0, FOUND_NOTHING), ''
  end
  reply[2 * index - 1], reply[2 * index] = header, value

  bytes = bytes + #value
  if bytes > MAX_BYTES then
    break
  end
end
return reply
