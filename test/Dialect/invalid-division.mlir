// An activation cannot hold an integer division that may trap.

// RUN: moe-opt %s --split-input-file --verify-diagnostics

func.func @variable_divsi(%x: tensor<?x4xf32>) {
  // expected-error @+1 {{expected 'arith.divsi' in 'body' to have a constant divisor other than 0 and -1, since an integer division can}}
  %y = moe.activation %x : (tensor<?x4xf32>) -> tensor<?x4xf32> {
  ^bb0(%a: f32):
    %i = arith.fptosi %a : f32 to i32
    %c = arith.constant 7 : i32
    // expected-note @+1 {{see this op}}
    %n = arith.divsi %c, %i : i32
    moe.yield %a : f32
  }
  return
}

// -----

func.func @variable_divui(%x: tensor<?x4xf32>) {
  // expected-error @+1 {{expected 'arith.divui' in 'body' to have a constant divisor other than 0, since}}
  %y = moe.activation %x : (tensor<?x4xf32>) -> tensor<?x4xf32> {
  ^bb0(%a: f32):
    %i = arith.fptosi %a : f32 to i32
    %c = arith.constant 7 : i32
    // expected-note @+1 {{see this op}}
    %n = arith.divui %c, %i : i32
    moe.yield %a : f32
  }
  return
}

// -----

func.func @variable_ceildivsi(%x: tensor<?x4xf32>) {
  // expected-error @+1 {{expected 'arith.ceildivsi' in 'body' to have a constant divisor other than 0 and -1, since an integer division can}}
  %y = moe.activation %x : (tensor<?x4xf32>) -> tensor<?x4xf32> {
  ^bb0(%a: f32):
    %i = arith.fptosi %a : f32 to i32
    %c = arith.constant 7 : i32
    // expected-note @+1 {{see this op}}
    %n = arith.ceildivsi %c, %i : i32
    moe.yield %a : f32
  }
  return
}

// -----

func.func @variable_ceildivui(%x: tensor<?x4xf32>) {
  // expected-error @+1 {{expected 'arith.ceildivui' in 'body' to have a constant divisor other than 0, since}}
  %y = moe.activation %x : (tensor<?x4xf32>) -> tensor<?x4xf32> {
  ^bb0(%a: f32):
    %i = arith.fptosi %a : f32 to i32
    %c = arith.constant 7 : i32
    // expected-note @+1 {{see this op}}
    %n = arith.ceildivui %c, %i : i32
    moe.yield %a : f32
  }
  return
}

// -----

func.func @variable_floordivsi(%x: tensor<?x4xf32>) {
  // expected-error @+1 {{expected 'arith.floordivsi' in 'body' to have a constant divisor other than 0 and -1, since an integer division can}}
  %y = moe.activation %x : (tensor<?x4xf32>) -> tensor<?x4xf32> {
  ^bb0(%a: f32):
    %i = arith.fptosi %a : f32 to i32
    %c = arith.constant 7 : i32
    // expected-note @+1 {{see this op}}
    %n = arith.floordivsi %c, %i : i32
    moe.yield %a : f32
  }
  return
}

// -----

func.func @variable_remsi(%x: tensor<?x4xf32>) {
  // expected-error @+1 {{expected 'arith.remsi' in 'body' to have a constant divisor other than 0 and -1, since an integer division can}}
  %y = moe.activation %x : (tensor<?x4xf32>) -> tensor<?x4xf32> {
  ^bb0(%a: f32):
    %i = arith.fptosi %a : f32 to i32
    %c = arith.constant 7 : i32
    // expected-note @+1 {{see this op}}
    %n = arith.remsi %c, %i : i32
    moe.yield %a : f32
  }
  return
}

// -----

func.func @variable_remui(%x: tensor<?x4xf32>) {
  // expected-error @+1 {{expected 'arith.remui' in 'body' to have a constant divisor other than 0, since}}
  %y = moe.activation %x : (tensor<?x4xf32>) -> tensor<?x4xf32> {
  ^bb0(%a: f32):
    %i = arith.fptosi %a : f32 to i32
    %c = arith.constant 7 : i32
    // expected-note @+1 {{see this op}}
    %n = arith.remui %c, %i : i32
    moe.yield %a : f32
  }
  return
}

// -----

func.func @signed_zero(%x: tensor<?x4xf32>) {
  // expected-error @+1 {{expected 'arith.divsi' in 'body' to have a constant divisor other than 0 and -1, since an integer division can}}
  %y = moe.activation %x : (tensor<?x4xf32>) -> tensor<?x4xf32> {
  ^bb0(%a: f32):
    %i = arith.fptosi %a : f32 to i32
    %c = arith.constant 0 : i32
    // expected-note @+1 {{see this op}}
    %n = arith.divsi %i, %c : i32
    moe.yield %a : f32
  }
  return
}

// -----

func.func @unsigned_zero(%x: tensor<?x4xf32>) {
  // expected-error @+1 {{expected 'arith.remui' in 'body' to have a constant divisor other than 0, since}}
  %y = moe.activation %x : (tensor<?x4xf32>) -> tensor<?x4xf32> {
  ^bb0(%a: f32):
    %i = arith.fptosi %a : f32 to i32
    %c = arith.constant 0 : i32
    // expected-note @+1 {{see this op}}
    %n = arith.remui %i, %c : i32
    moe.yield %a : f32
  }
  return
}

// -----

func.func @overflow(%x: tensor<?x4xf32>) {
  // expected-error @+1 {{expected 'arith.remsi' in 'body' to have a constant divisor other than 0 and -1, since an integer division can}}
  %y = moe.activation %x : (tensor<?x4xf32>) -> tensor<?x4xf32> {
  ^bb0(%a: f32):
    %i = arith.fptosi %a : f32 to i32
    %c = arith.constant -1 : i32
    // expected-note @+1 {{see this op}}
    %n = arith.remsi %i, %c : i32
    moe.yield %a : f32
  }
  return
}

// -----

func.func @negative_power(%x: tensor<?x4xf32>) {
  // expected-error @+1 {{expected 'math.ipowi' in 'body' to have a constant exponent}}
  %y = moe.activation %x : (tensor<?x4xf32>) -> tensor<?x4xf32> {
  ^bb0(%a: f32):
    %i = arith.fptosi %a : f32 to i32
    %c = arith.constant -1 : i32
    // expected-note @+1 {{see this op}}
    %n = math.ipowi %i, %c : i32
    moe.yield %a : f32
  }
  return
}

// -----

func.func @power_of_zero(%x: tensor<?x4xf32>) {
  // expected-error @+1 {{expected 'math.ipowi' in 'body' to have a constant exponent}}
  %y = moe.activation %x : (tensor<?x4xf32>) -> tensor<?x4xf32> {
  ^bb0(%a: f32):
    %i = arith.fptosi %a : f32 to i32
    %c = arith.constant 0 : i32
    // expected-note @+1 {{see this op}}
    %n = math.ipowi %c, %i : i32
    moe.yield %a : f32
  }
  return
}

// -----

func.func @safe(%x: tensor<?x4xf32>) {
  %y = moe.activation %x : (tensor<?x4xf32>) -> tensor<?x4xf32> {
  ^bb0(%a: f32):
    %i = arith.fptosi %a : f32 to i32
    %c = arith.constant -2 : i32
    %ones = arith.constant -1 : i32
    %two = arith.constant 2 : i32
    %0 = arith.divsi %i, %c : i32
    %1 = arith.remui %i, %ones : i32
    %2 = math.ipowi %i, %two : i32
    %3 = math.ipowi %two, %i : i32
    moe.yield %a : f32
  }
  return
}
