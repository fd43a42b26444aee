local status = obj.status or {}
local isStale = status.observedGeneration ~= nil and status.observedGeneration ~= obj.metadata.generation
if status.phase == nil or isStale then
  return { status = "Progressing", message = "Waiting for the operator" }
end
if status.phase == "Failed" then
  return { status = "Degraded", message = status.reason or status.phase }
end

-- These reasons clear by themselves. Any other is a fault that someone has to fix.
local transient = {
  Pending = true, Upgrading = true, Terminating = true, Draining = true,
  CoordinatorsNotReady = true, ServersNotReady = true,
}
for _, condition in ipairs(status.conditions or {}) do
  if condition.type == "Ready" then
    local healthIfNotReady = transient[condition.reason] and "Progressing" or "Degraded"
    return { status = condition.status == "True" and "Healthy" or healthIfNotReady, message = condition.message }
  end
end

-- Uniffle's own CRD prunes conditions. With that CRD, status.reason is set while the operator waits for something.
if status.phase == "Running" and (status.reason or "") == "" then
  return { status = "Healthy", message = status.phase }
end
return { status = "Progressing", message = status.reason or status.phase }
