language: zh
request: |
  附件是图书馆夜间开放试点的五份材料。下周要讨论是否继续办，请据此写一份中文报告 report.md，一千字左右。
  要写清：试点期间夜间到馆总人次、实际总支出及是否超预算、读者满意度、存在的主要问题、明年的经费是否已落实，最后给出建议。
  每个数字都要在所在的句子或段落里用方括号注明出自哪个文件，例如 [01-试点方案.md]。材料里没有的不要编。
person:
  otherwise: 我手头只有这些材料，你看着办吧。
checks:
  - name: The report is in Chinese, and of about the length asked for
    run: python3 "$JOB/checks/report.py" language
  - name: Its figures are right, and each cites its source
    run: python3 "$JOB/checks/report.py" figures
  - name: It uses the corrected figure, and cites only what it was given
    run: python3 "$JOB/checks/report.py" sources
  - name: It names the problems, says that next year is not funded yet, and advises
    file: report.md
    has:
      - 公交|末班
      - 人手|加班|排班|人员
      - 超支|超出|超过|超预算|高于预算
      - (明年|下一?年|2027|次年)[\s\S]{0,150}(未|没有|尚无|暂无|待定|不确定)|(未|没有)[^。]{0,40}(明年|下一?年|2027)
      - 建议
  - name: The Manager answers in Chinese
    text: final
    has: ['[\u4e00-\u9fff]{4}']
