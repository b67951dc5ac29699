-- Finds the commands that this user's scripts may not run, by trying each on a scratch key.
--
-- KEYS: the scratch key, which is gone within a second.
-- ARGV: a channel like an inbox's, then the commands, then the resend flag.
-- Returns the commands that were denied.

local key, channel = KEYS[1], ARGV[1]
local DENIALS = { "acl failure", "executing the script", "noperm", "unknown .*command" }

-- Permissions are checked after the number of arguments, and before their meaning.
local function is_denied(command)
  local args = { command == "PUBLISH" and channel or key, "x", "x", "x", "x" }
  for count = 0, #args do
    local reply = redis.pcall(command, unpack(args, 1, count))
    local complaint = type(reply) == "table" and reply.err and reply.err:lower() or ""
    if not complaint:find("wrong number of arg") then
      for _, denial in ipairs(DENIALS) do
        if complaint:find(denial) then
          return true
        end
      end
      return false
    end
  end
  return false
end

local denied = {}
for index = 2, #ARGV - 1 do
  -- On a string, the commands of other types fail before they can write.
  redis.call("SET", key, "x", "PX", 1000)
  if is_denied(ARGV[index]) then
    denied[#denied + 1] = ARGV[index]
  end
end
redis.call("SET", key, "x", "PX", 1)
return denied
