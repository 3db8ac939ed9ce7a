version: 1
about: DTLN, by Nils Westhausen and Bernd Meyer (MIT). github.com/breizhn/DTLN, in pretrained_model
rate_hz: 16000
window: 512
hop: 128
overlap_add: plain  # the second stage has learned its own window
streams: [voice]
stages:
  - file: model_1.onnx
    sha256: 22b91cae3855e5a0620e66a917ca6c82c58db0e842c770f58d86751c5e8d4ae3
    input: {name: input_2, signal: magnitude, axes: [1, 1, bins]}
    output: {name: activation_2, signal: mask, axes: [1, 1, bins]}
    states:
      - {input: input_3, output: tf_op_layer_stack_2}
  - file: model_2.onnx
    sha256: e20c92f9233fccf29cddf86970d0d0161a03aebccc26d6f4d5639c4d5ec2e639
    input: {name: input_4, signal: window, axes: [1, 1, samples]}
    output: {name: conv1d_3, signal: window, axes: [1, 1, samples]}
    states:
      - {input: input_5, output: tf_op_layer_stack_5}
