-- Reads flights, and changes nothing. Follows state.lua.
--
-- KEYS     each flight's state
-- ARGV[1]  for each key, its reader's settings, packed as SETTINGS
-- Returns  for each key a HEADER and the value. Past MAX_BYTES, the rest is left for another call.
--
-- luacheck: read globals NUMBERS now load is_fresh is_led is_due

-- How long before its expiry a value is refreshed; the least gap between loads
local SETTINGS = '<dd'
-- With a value: its generation and the life that it has left. Without: the lowest generation that
-- a value published from now on can have, and 0. Then 1 if a refresh is due.
local HEADER = '<ddB'
local MAX_BYTES = 8 * 1024 * 1024

local fields = { unpack(NUMBERS) }
fields[#fields + 1] = 'value'

local reply, bytes, position = {}, 0, 1
for index, key in ipairs(KEYS) do
  local flight = load(key, fields, #NUMBERS)
  local refresh_ahead, min_gap
  refresh_ahead, min_gap, position = struct.unpack(SETTINGS, ARGV[1], position)

  local header, value
  if is_fresh(flight) then
    local due = is_due(flight, refresh_ahead, min_gap) and 1 or 0
    header = struct.pack(HEADER, flight.published, flight.expires_at - now, due)
    value = flight.value
  else
    local floor = is_led(flight) and flight.issued or math.max(flight.issued + 1, now)
    header, value = struct.pack(HEADER, floor, 0, 0), ''
  end
  reply[2 * index - 1], reply[2 * index] = header, value

  bytes = bytes + #value
  if bytes > MAX_BYTES then
    break
  end
end
return reply
