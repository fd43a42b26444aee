-- A TrainJob has no condition while it starts or runs, so it is Progressing until it has one that is true.
local healthOf = { Complete = "Healthy", Failed = "Degraded", Suspended = "Suspended" }

local health = { status = "Progressing", message = "The job has not ended" }
for _, condition in ipairs(obj.status and obj.status.conditions or {}) do
  if condition.status == "True" and healthOf[condition.type] then
    health = { status = healthOf[condition.type], message = condition.message or condition.type }
    if condition.type ~= "Suspended" then break end
  end
end
return health
