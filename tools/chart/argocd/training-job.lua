-- As with a batch Job, a training job is Progressing until it has ended.
local healthOf = { Succeeded = "Healthy", Failed = "Degraded", Suspended = "Suspended" }

local state = nil
for _, condition in ipairs(obj.status and obj.status.conditions or {}) do
  if condition.status == "True" then
    state = condition
    if condition.type == "Succeeded" or condition.type == "Failed" then break end
  end
end

if state == nil then
  return { status = "Progressing", message = "Waiting for the operator" }
end
return { status = healthOf[state.type] or "Progressing", message = state.message or state.type }
