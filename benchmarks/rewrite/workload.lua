-- A mix of what Lua programs spend their time on: calls, tables, strings, closures and floating point.
local scale = tonumber(arg[1] or 1)

local function fibonacci(n)
  if n < 2 then return n end
  return fibonacci(n - 1) + fibonacci(n - 2)
end

local function tree(depth)
  if depth == 0 then return {} end
  return { tree(depth - 1), tree(depth - 1) }
end

local function size(node)
  if node[1] then return 1 + size(node[1]) + size(node[2]) end
  return 1
end

local function words(count)
  local seen, list = {}, {}
  for i = 1, count do
    local word = string.format("w%d", i * 7919 % 1009):upper()
    seen[word] = (seen[word] or 0) + 1
    list[#list + 1] = word
  end
  table.sort(list)
  return #table.concat(list, " "):gsub("W1", "x") + seen.W1
end

local function mandelbrot(side)
  local inside = 0
  for y = 0, side - 1 do
    for x = 0, side - 1 do
      local a, b, steps = 0.0, 0.0, 0
      while steps < 50 and a * a + b * b < 4 do
        a, b = a * a - b * b + 2 * x / side - 1.5, 2 * a * b + 2 * y / side - 1
        steps = steps + 1
      end
      if steps == 50 then inside = inside + 1 end
    end
  end
  return inside
end

local total = 0
for _ = 1, scale do
  total = total + fibonacci(25) + size(tree(14)) + words(10000) + mandelbrot(100)
end
print(total)
