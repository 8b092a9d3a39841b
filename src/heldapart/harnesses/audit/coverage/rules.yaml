# What each finding does to the result, the section of the report that lists it, and its words.
# `en` and `zh` are each a finding and its repair.
rules:
  input-missing:
    effect: no-evidence
    section: blocks
    en: ["{name} is missing or empty.", "Supply it; missing evidence is never a pass."]
    zh: ["缺少 {name}，或其内容为空。", "请补齐；缺少证据时不能判为通过。"]
  summaries-only:
    effect: no-evidence
    section: blocks
    en: ["{id} has no source text, and a summary cannot be audited from.", "Give its text, or its lines in the original."]
    zh: ["{id} 没有原文，不能仅凭摘要审计。", "请给出原文，或其在原始文件中的行号。"]
  invocation-missing:
    effect: invalid
    section: invocations
    en: ["{id} is required, but has no returned output or execution record.", "Invoke it, and keep what it returns."]
    zh: ["{id} 是必需的参与者，但没有返回输出或执行记录。", "请真实调用，并保存其返回内容。"]
  invocation-unproven:
    effect: invalid
    section: invocations
    en: ["The output of {id} lacks evidence of its invocation: {name}.", "Add the record, or invoke it again."]
    zh: ["{id} 的输出缺少调用证据：{name}。", "请补充记录，或重新调用。"]
  simulation-included:
    effect: invalid
    section: invocations
    en: ["The output of {id} is simulated, and is not kept out of the formal synthesis.", "Invoke it for real, or exclude all of its material."]
    zh: ["{id} 的输出是模拟的，却未被排除在正式综合之外。", "请真实调用，或排除其全部材料。"]
  not-executed:
    effect: waiting
    section: invocations
    en: ["{id} has a packet or a prompt but no returned output: blocked, not executed.", "Send it, and save what comes back."]
    zh: ["{id} 只有调用包或提示词，没有返回输出：受阻，未执行。", "请发送，并保存返回的内容。"]
  simulation-excluded:
    effect: condition
    section: exclusions
    en: ["The simulated output of {id} is excluded.", "Confirm that nothing downstream needs it."]
    zh: ["{id} 的模拟输出已被排除。", "请确认下游不需要它。"]
  block-unmapped:
    effect: fail
    section: blocks
    en: ["The source map leaves out “{quote}”.", "Give it a block."]
    zh: ["源映射遗漏了“{quote}”。", "请为它建立源块。"]
  heading-changed:
    effect: fail
    section: distortions
    en: ["“{quote}” stands under “{name}” here, but under “{source}” in the source.", "Put it back under its own heading or column."]
    zh: ["“{quote}”在此处位于“{name}”之下，而在原文中位于“{source}”之下。", "请将它放回原来的标题或列之下。"]
  heading-lost:
    effect: condition
    section: distortions
    en: ["The heading or column “{name}” is gone, and “{quote}” stood under it.", "Restore it, or confirm that the text means the same without it."]
    zh: ["标题或列“{name}”已丢失，“{quote}”原本位于其下。", "请恢复它，或确认去掉后文意不变。"]
  block-unplaced:
    effect: fail
    section: blocks
    en: ["{id} is in no derived document: “{quote}”", "Place it."]
    zh: ["{id} 未出现在任何派生文档中：“{quote}”", "请安置该源块。"]
  block-partial:
    effect: fail
    section: blocks
    en: ["{id} is kept only in part. Lost: “{quote}”", "Restore the rest."]
    zh: ["{id} 只保留了一部分。丢失：“{quote}”", "请补回其余内容。"]
  block-summarised:
    effect: conditional-fail
    section: distortions
    en: ["{name} has a summary in place of {id}: “{quote}”", "Put the source's own words beside it."]
    zh: ["{name} 用摘要代替了 {id}：“{quote}”", "请在摘要旁附上原文。"]
  block-excluded:
    effect: condition
    section: blocks
    en: ["{id} is left out on purpose: “{quote}”", "Accept the loss, or place it."]
    zh: ["{id} 被有意排除：“{quote}”", "请接受这一损失，或安置该源块。"]
  layer-missing:
    effect: conditional-fail
    section: distortions
    en: ["{id} has no source material layer.", "Add a “Source material” section that quotes its blocks."]
    zh: ["{id} 没有源材料层。", "请增加“源材料”一节并引用其源块。"]
  units-missing:
    effect: fail
    section: units
    en: ["Topic documents were built, but there are no material-unit records.", "Extract the units."]
    zh: ["主题文档已生成，但没有材料单元记录。", "请提取材料单元。"]
  units-pending:
    effect: no-evidence
    section: units
    en: ["There are no material-unit records yet.", "Extract the units, then build the topic documents."]
    zh: ["尚无材料单元记录。", "请先提取材料单元，再生成主题文档。"]
  unit-absent:
    effect: fail
    section: units
    en: ["No material unit comes from {id}.", "Record one."]
    zh: ["没有材料单元来自 {id}。", "请补充记录。"]
  unit-untraced:
    effect: fail
    section: units
    en: ["{id} names no source block.", "Name the blocks that it comes from."]
    zh: ["{id} 没有指明任何源块。", "请注明它来自哪些源块。"]
  unit-unrouted:
    effect: fail
    section: units
    en: ["The routing log sends {id} to no topic.", "Route it."]
    zh: ["路由日志没有把 {id} 分配给任何主题。", "请为它指定主题。"]
  route-untraced:
    effect: fail
    section: units
    en: ["{id} is routed to {name}, but cannot be traced there.", "Put it in that topic document, or correct the log."]
    zh: ["{id} 被分配给 {name}，但在那里找不到。", "请把它写入该主题文档，或更正日志。"]
  low-confidence:
    effect: condition
    section: units
    en: ["{id} is routed to {name} with low confidence.", "Confirm the route, or change it."]
    zh: ["{id} 被分配给 {name}，但置信度低。", "请确认或修改该路由。"]
  quote-altered:
    effect: fail
    section: distortions
    en: ["“{quote}” is not what {id} says: “{source}”", "Quote it word for word."]
    zh: ["“{quote}”与 {id} 的原文不符：“{source}”", "请逐字引用。"]
  citation-dangling:
    effect: fail
    section: distortions
    en: ["{id} is cited, but there is no such block or unit.", "Correct the id."]
    zh: ["引用了 {id}，但不存在该源块或材料单元。", "请更正编号。"]
  claim-unsourced:
    effect: condition
    section: distortions
    en: ["No source for “{quote}”", "Cite its block, or accept it as your own addition."]
    zh: ["该论断没有来源：“{quote}”", "请注明源块，或确认它是你自己的补充。"]
  disposal-claimed:
    effect: fail
    section: distortions
    en: ["It says that the source can go: “{quote}”", "Withdraw that: it takes a full pass and your confirmation."]
    zh: ["文中声称可以丢弃源材料：“{quote}”", "请撤回：这需要审计完全通过并经你确认。"]
  gate-unconfirmed:
    effect: condition
    section: decisions
    en: ["No confirmation of {id} is recorded.", "Confirm it in run-notes.md."]
    zh: ["没有 {id} 的确认记录。", "请在 run-notes.md 中确认。"]
  downstream-missing:
    effect: condition
    section: downstream
    en: ["{id} has no downstream route.", "Give it one, or accept that it needs none."]
    zh: ["{id} 没有下游路由。", "请为它指定路由，或确认不需要。"]
  writing-bias:
    effect: condition
    section: downstream
    en: ["{id} is of the type “{name}”, but its topic is routed only to writing.", "Add a route that acts on it."]
    zh: ["{id} 的类型是“{name}”，但其主题只流向写作。", "请增加一条非写作路由。"]
  downstream-unsupported:
    effect: overclaim
    section: downstream
    en: ["The downstream route {id} rests on no topic document.", "Name its topic, or drop it."]
    zh: ["下游路由 {id} 没有对应的主题文档。", "请注明其主题，或删除该路由。"]
  downstream-overclaim:
    effect: overclaim
    section: downstream
    en: ["{id} is marked ready, but what it rests on has not passed.", "Do not run it until the findings are settled."]
    zh: ["{id} 被标为就绪，但其依据尚未通过审计。", "问题解决之前请勿执行。"]
words:
  en:
    pass: "Pass: every source block is kept and traced."
    conditional-pass: "Conditional pass: nothing is lost unnoticed, but you have decisions to make."
    fail: "Fail: repairs are needed."
    conditional-fail: "Fail, on a condition: the blocks are placed, but their own words are not there."
    blocked: "Blocked: the evidence for an audit is not all there."
    tally: "{kept} of {blocks} source blocks are kept word for word."
    disposal: "This audit never approves disposing of the source. Keep it."
    held: "Downstream work is blocked."
    yours: "Downstream work awaits your approval."
    none: "None."
    no-frame: "The title, front matter, link addresses and images were not compared."
    to-accept: "To accept one: --accept with the name in its brackets."
    no-invocations: "No invocation records were given, so none were checked."
    no-downstream: "No downstream routing was given, so it was not checked."
    no-original: "No original is named, so the source map is taken to be complete."
    accepted: "You have accepted:"
    reports: "Reports:"
  zh:
    pass: "通过：每个源块都已保留且可追溯。"
    conditional-pass: "有条件通过：没有未被察觉的丢失，但仍有事项需要你决定。"
    fail: "不通过：需要修复。"
    conditional-fail: "有条件不通过：源块已安置，但缺少原文。"
    blocked: "受阻：审计所需的证据不全。"
    tally: "{blocks} 个源块中有 {kept} 个被逐字保留。"
    disposal: "本审计从不批准丢弃源材料，请妥善保留。"
    held: "下游工作已被阻止。"
    yours: "下游工作有待你批准。"
    none: "无。"
    no-frame: "未比较文件标题、文件头、链接地址和图片。"
    to-accept: "如需接受某一项，请使用 --accept 加上其方括号中的名称。"
    no-invocations: "未提供调用记录，因此未作检查。"
    no-downstream: "未提供下游路由，因此未作检查。"
    no-original: "未指明原始文件，因此假定源映射是完整的。"
    accepted: "你已接受："
    reports: "报告："
    Audit Result: 审计结果
    Invocation Validity Summary: 调用有效性概要
    Source Block Coverage Matrix: 源块覆盖矩阵
    Material Unit Traceability Matrix: 材料单元追溯矩阵
    Missing Or Unclear Blocks: 缺失或不明确的源块
    Distortion Risks: 失真风险
    Downstream Routing Risks: 下游路由风险
    Simulation-Only Exclusions: 已排除的模拟材料
    Required Repairs: 必需的修复
    Human Decisions Needed: 需要人工决定的事项
    Distortion Risk Log: 失真风险日志
    Invocation Validity Audit: 调用有效性审计
    Lossless Coverage And Invocation Validity Audit: 无损覆盖与调用有效性审计
