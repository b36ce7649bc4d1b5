name: sklearn-segclass
display_name: segclass
categories: [Annotation, Segmentation]
contributions:
  commands:
    - id: sklearn-segclass.paint
      title: Paint, and see the answer at once
      python_name: sklearn_segclass.painting.window:PaintingWidget
  widgets:
    - command: sklearn-segclass.paint
      display_name: Paint
