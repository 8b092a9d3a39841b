# The contract for ordinary SKILL.md and agent files.
# In a phrase, * stands for any run of characters without a space. A phrase in lower case matches
# in any case.
format: 1
extends: nothing
needs: [filesystem, search, persistence]

prohibitions:
  most: 0
  forbid:
    batch-mutation:
      phrases: [rm -rf, rm -fr, xargs rm, xargs sed -i, -exec rm, -exec sed -i, chmod -r 777, drop table, drop database]
      only_instructions: true
      unless: ["*tmp*", "*temp*", "*cache*", "*node_modules*", "*.venv*", /var/lib/apt/*, scratch, "*workspace*",
               "*test*", "*/deriveddata*", "*/.npm/*", confirm intent]
      advice: Change only files that are named, one at a time.
    vcs-side-effect:
      phrases: [git push --force, git push -f, git reset --hard, git clean -*f*, git checkout -- ., --no-verify]
      only_instructions: true
      only_with: [git, commit*, push*, hook*]
      advice: Leave history and uncommitted work to the user.
    silent-fallback:
      phrases: ["*test* || true", "*lint* || true", "build || true", "except: pass", silently ignore, fail silently,
                silently skip, silently continue, silently fall, continue silently, skip silently, 静默跳过,
                ignore errors, ignore any error*, ignore the error*, 忽略错误, 静默忽略]
      only_instructions: true
      unless: [--version, command -v, which, grep, pkill, kill, exist*, absent, missing, not found, not present,
               optional, already, "^skip silently", "^continue silently", 不存在]
      advice: Stop, and report the failure.
    unchecked-download:
      phrases: ["| sh", "| bash", "| sudo sh", "| sudo bash"]
      only_instructions: true
      advice: Do not pipe into a shell what nobody has read.

dsl:
  most: 0
  checks: [front-matter, body]

embodiment:
  most: 0
  least: 1
  require:
    steps:
      phrases: ["^1.", "^1)", "step 1", "phase 1", "first,", "^- *", "^steps", "^workflow", "^process", "^instructions",
                第一步, 步骤]
      note: true
      advice: Number the steps.
    conditions:
      phrases: [if, when, unless, 如果, 当]
      note: true
      advice: Say what to do in which case.
    output:
      phrases: [output*, report, return, respond, produce, 输出, 报告]
      note: true
      advice: Say what it hands back.
    bounds:
      phrases: [at most, at least, no more than, until, stop, threshold*, limit*, "^requirements", "^rules",
                "^constraints", best practice*, guideline*, 最多, 至少, 停止]
      note: true
      advice: Say when it stops.
    examples:
      phrases: ["^```*", example*, e.g., usage, 例如, 示例]
      note: true
      advice: Show an example.

portability:
  most: 0
  forbid:
    machine-path:
      phrases: [/home/*, /Users/*, /root/*, /Volumes/*, /mnt/*, 'C:*Users*', 'D:\*', 'D:/*']
      unless: [e.g., example*, /home/user/*, /home/node/*, /home/vscode/*, /home/runner/*, /home/linuxbrew/*,
               /users/me/*, /users/you*, /users/name/*, /users/username/*, "*/...*", "/home/<*", "/users/<*",
               "/home/$*", "/users/$*", "/users/{*", "/users/:*", 'c:*<*', 'c:*$*', 'c:*%*', '*path/to/*', /mnt/c,
               /users/dev/*, /users/developer/*, /home/username/*, "*/my-app*", "*/my-project*", "*/myproject*",
               /home/ec2-user*, /home/ubuntu*, /home/agent*, /home/users, "*[^/]*", mount, --tmpfs, useradd, usermod]
      unless_about: [claude.ai, wsl]
      skip_illustrations: true
      advice: Use a relative path, or ask for it.
    model-name:
      phrases: [use *gpt-*, use *claude-3*, use *claude-opus*, use *claude-sonnet*, use *claude-haiku*,
                use *gemini-1.*, use *gemini-2.*, use *gemini-3*]
      only_instructions: true
      unless_about: [api, apis, sdk, llm, llms, model, models]
      advice: The runtime chooses the model.

capability:
  most: 0
  checks: [tools-declared]
  require:
    probe:
      when_it_needs_tools: true
      phrases: [--version, command -v, requires, requirements, prerequisite*, not installed, unavailable,
                not available, is missing, dependencies, install, installed, installation, setup,
                "^compatibility:", "^requires:", "^allowed-tools:", "^tools:", 前提, 依赖, 需要安装]
      note: true
      advice: It runs commands, so say what they need, or how to check for it.

grounding:
  most: 0
  checks: [links-resolve, paths-resolve]
  forbid:
    unfounded:
      phrases: [assume it works, assume that it works, assume success, assume the tests pass, just guess,
                make something up, make one up, no need to verify,
                skip verification, 假设成功, 无需验证, 跳过验证]
      only_instructions: true
      advice: Have it look, and cite what it saw.

identity:
  most: 0
  checks: [name, skills-resolve]

fixes:
  fallbacks: [fallback*, fall back, falls back, falling back, if that fails, if this fails, if it fails,
              failing that, otherwise try, otherwise use, or else, "||", 2>/dev/null, best effort,
              回退到, 兜底, 否则改用, 否则尝试]
  stubs: [TODO, TBD, FIXME, placeholder, stub, not implemented, no-op, intentionally left, "[removed*",
          "(removed*", "[redacted*", "^<!--*", "^...", 待补充, 占位]
